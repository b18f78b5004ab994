//! Looks at a whole database for `init`, and decides what of it to hide.

use std::collections::HashMap;
use std::sync::Arc;

use toolbooth_config::{Explore, Spanned, Store, Text};
use toolbooth_registry::{Context, ToolError};
use toolbooth_toolkit::names::is_secret;

use super::catalog::{self, Column, KeyColumn, KeyKind, Part, Table};
use super::exposure::Exposure;
use super::{outside_a_call, unfit_role};
use crate::remote::Pool;
use crate::schema::{self, TableSchema, ValueType};
use crate::{Database, mysql, postgres, sqlite};

#[derive(Default)]
pub struct Survey {
    pub tables: Vec<SurveyedTable>,
    /// The columns to hide, each as `table.column`.
    pub hidden: Vec<String>,
    /// The tables that are not in `tables`, each with the reason.
    pub left_out: Vec<(String, &'static str)>,
}

pub struct SurveyedTable {
    pub name: String,
    /// Its own name, after that of its schema where SQL needs that.
    pub path: Vec<String>,
    /// It has no hidden column.
    pub schema: TableSchema,
}

/// An error never has the password.
pub fn survey(name: &str, store: &Store) -> Result<Survey, String> {
    let database: Arc<dyn Database> = match store {
        Store::Sqlite { file, .. } => Arc::new(sqlite::File::new(name, file, false)),
        Store::Postgres { url, base } => Arc::new(
            Pool::<postgres::Session>::at(name, url, base).map_err(|it| it.into_message())?,
        ),
        Store::MySql { url, base } => {
            Arc::new(Pool::<mysql::Session>::at(name, url, base).map_err(|it| it.into_message())?)
        }
        Store::Tables(_) => return Ok(Survey::default()),
    };
    let survey = outside_a_call(async |cx| match unfit_role(&database, cx).await {
        Some(cause) => Err(ToolError::failed(cause)),
        None => look(&database, cx).await,
    });
    survey.map_err(|error| error.detail.unwrap_or(error.message))
}

async fn look(database: &Arc<dyn Database>, cx: &Context) -> Result<Survey, ToolError> {
    let all: Vec<Table> = catalog::fetch(database, Part::Tables(true), cx).await?;
    let tables: Vec<_> = all.iter().filter(|table| table.is_internal == 0).collect();
    let mut columns = catalog::columns(database, &tables, cx).await?;
    columns.retain(|column| column.is_denied == 0);
    let keys: Vec<KeyColumn> = catalog::fetch(database, Part::Keys(&tables), cx).await?;
    let mut by_table = HashMap::<_, Vec<_>>::new();
    columns.iter().for_each(|column| by_table.entry(&column.table_id).or_default().push(column));
    let columns_of = |table: &Table| by_table.get(&table.id).into_iter().flatten();
    let secrets_of = |table: &Table| -> Vec<_> {
        let secrets =
            columns_of(table).filter(|it| is_secret(&table.own_name) || is_secret(&it.name));
        secrets.map(|column| format!("{}.{}", table.name, column.name)).collect()
    };
    let text = |text: String| Text::new(0..0, text);
    let settings = Explore {
        tables: Spanned::new(0..0, vec![text("*".into())]),
        hide: tables.iter().flat_map(|table| secrets_of(table)).map(text).collect(),
        description: None,
        scopes: Vec::new(),
        max_rows: None,
    };
    let mut exposure = Exposure::new(all.clone(), &settings, &mut Vec::new());
    exposure.hide_derived(&columns, &settings, database.dialect(), &mut Vec::new());
    let mut survey = Survey::default();
    for table in tables {
        let cause = match columns_of(table).next() {
            _ if is_secret(&table.own_name) => Some("its name suggests secrets"),
            _ if table.name == "*" => Some("its name stands for all tables"),
            None => Some("it cannot be read"),
            Some(_) => None,
        };
        if let Some(cause) = cause {
            survey.left_out.push((table.name.clone(), cause));
            continue;
        }
        survey.hidden.extend(secrets_of(table));
        if exposure.find(&table.name).is_none() {
            survey.left_out.push((table.name.clone(), "it may show a hidden column"));
            continue;
        }
        let shown = columns_of(table).filter(|it| !exposure.is_hidden(&table.id, &it.name));
        let schema = TableSchema {
            columns: shown.map(|it| typed(it)).collect(),
            keys: keys_of(table, &keys),
            summary: Vec::new(),
        };
        let path = (table.name != table.own_name).then(|| table.schema.clone());
        let path = path.into_iter().chain([table.own_name.clone()]).collect();
        survey.tables.push(SurveyedTable { name: table.name.clone(), path, schema });
    }
    Ok(survey)
}

/// The primary key comes first.
fn keys_of(table: &Table, all: &[KeyColumn]) -> Vec<Vec<String>> {
    let of_kind = |kind| {
        catalog::by_key(all).filter(move |key| key[0].kind == kind && key[0].table_id == table.id)
    };
    let keys = of_kind(KeyKind::Primary).chain(of_kind(KeyKind::Unique));
    keys.filter_map(|key| key.iter().map(|column| column.name.clone()).collect()).collect()
}

fn typed(column: &Column) -> schema::Column {
    let first = column.type_name.split(['(', ' ']).next().unwrap_or_default();
    let value_type = match first {
        "int" | "integer" | "tinyint" | "smallint" | "mediumint" | "bigint" => ValueType::Integer,
        "numeric" | "decimal" | "real" | "float" | "double" => ValueType::Number,
        "boolean" => ValueType::Boolean,
        "date" => ValueType::Date,
        "json" | "jsonb" => ValueType::Json,
        _ if first == "bytea" || first.ends_with("blob") || first.ends_with("binary") => {
            ValueType::Bytes
        }
        _ => ValueType::Text,
    };
    let name = column.name.clone();
    schema::Column { name, value_type, members: Vec::new(), is_row_number: false, is_broken: false }
}
