//! Asks the server for a statement's column names and types, without running the statement.

use std::error::Error;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;

use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSql, Type};
use toolbooth_registry::Arguments;
use toolbooth_toolkit::declared::CellType;

use super::literal::{Parameters, bind, parameters};
use super::read::{column_names, parsed};
use super::{PostgresError, Session};
use crate::remote::{Describe, Work};
use crate::{Statement, cell_type, identifier};

/// The errors that the server returns when it cannot infer the type of a string argument.
const INFERENCE_FAILURES: [SqlState; 4] = [
    SqlState::INDETERMINATE_DATATYPE,
    SqlState::AMBIGUOUS_PARAMETER,
    SqlState::AMBIGUOUS_FUNCTION,
    SqlState::DATATYPE_MISMATCH,
];
/// The prefix that makes the server plan a statement and check its privileges without running it.
pub const EXPLAIN: &str = "explain (verbose, format json) ";

impl Work<Session, Vec<String>> for Describe<'_> {
    async fn run(&self, session: &mut Session) -> Result<Vec<String>, PostgresError> {
        let session = &*session;
        let Self { statement, shape } = *self;
        learn_types(session, statement).await?;
        let first_cell = async |sql: String| {
            let rows = session.read_only(pin!(session.query(&sql, nulls(statement)))).await?;
            let bytes = rows.first().map(|row| row.try_get::<_, RawText>(0)).transpose()?;
            Ok::<_, PostgresError>(bytes.map(|RawText(text)| text).unwrap_or_default())
        };
        // Plan the statement unwrapped first, so that any error refers to the tool's own SQL.
        if let Err(error) = first_cell(format!("{EXPLAIN}{}", statement.sql)).await {
            let is_not_query = error.is_syntax_error_at(EXPLAIN.len() + 1);
            return Err(if is_not_query { PostgresError::NoQuery } else { error });
        }
        let misplaced = |error: PostgresError| {
            let codes = [SqlState::SYNTAX_ERROR, SqlState::FEATURE_NOT_SUPPORTED];
            if error.is_any(&codes) { PostgresError::NoQuery } else { error }
        };
        let Some(shape) = shape else {
            // Start the query with `limit 0`, because a row lock is refused only at execution.
            let nulls = row_of_nulls(statement);
            let sql = format!(
                "select to_json(named.*)::text from (select tool_row.* from {nulls}) as named"
            );
            return Ok(column_names(&first_cell(sql).await.map_err(misplaced)?)?);
        };
        if !shape.returns {
            return Ok(Vec::new());
        }
        let explain = |columns: &str| {
            format!("{EXPLAIN}with tool_row as ({}) select {columns} from tool_row", statement.sql)
        };
        let plan = parsed(&first_cell(explain("*")).await.map_err(misplaced)?)?;
        let output = plan[0]["Plan"]["Output"].as_array().into_iter().flatten();
        let output: Vec<_> = output.filter_map(|column| column.as_str()).collect();
        // A plan renames the second of two columns with one name. Selecting the first then fails.
        first_cell(explain(&output.join(", "))).await?;
        Ok(output.into_iter().map(unquoted).collect())
    }
}

/// Records whether the server can infer the types of a statement's string arguments, and returns
/// whether that has changed. This is repeated whenever the server rejects the statement.
pub async fn learn_types(session: &Session, statement: &Statement) -> Result<bool, PostgresError> {
    let sql = format!("{EXPLAIN}{}", statement.sql);
    let inferred = bind(statement, &Arguments::default(), true);
    let needs_text = match session.read_only(pin!(session.query(&sql, inferred))).await {
        Err(error) if !matches!(error, PostgresError::Database(_)) || error.is_lock_timeout() => {
            return Err(error);
        }
        result => result.is_err_and(|error| error.is_any(&INFERENCE_FAILURES)),
    };
    Ok(statement.needs_text_types.swap(needs_text, Relaxed) != needs_text)
}

/// Returns the types of these columns of a query. Runs in the open transaction.
pub async fn cell_types(
    session: &Session,
    statement: &Statement,
    columns: &[String],
) -> Result<Vec<CellType>, PostgresError> {
    // Coalescing with an untyped NULL turns a domain into its base type.
    let of =
        |name: &String| format!("pg_typeof(coalesce(tool_row.{}, null))::oid", identifier(name));
    let sql = format!(
        "select case typtype when 'e' then 'anyenum' else typname::text end \
         from unnest((select array[{}] from {})) with ordinality as columns (id, place) \
         join pg_type on pg_type.oid = id order by place",
        columns.iter().map(of).collect::<Vec<_>>().join(", "),
        row_of_nulls(statement)
    );
    let rows = session.query(&sql, nulls(statement)).await?;
    rows.iter().map(|row| Ok(cell_type::in_postgres(row.try_get(0)?))).collect()
}

/// Returns a `from` clause with one row, `tool_row`, which has NULL in each of the query's columns.
fn row_of_nulls(statement: &Statement) -> String {
    format!(
        "(select) as tool_one left join (select * from ({}) as tool_row limit 0) as tool_row on true",
        statement.sql
    )
}

fn nulls(statement: &Statement) -> Parameters {
    parameters(statement, &Arguments::default())
}

/// Converts a plan's column reference, such as `tool_row."Full name"`, to `Full name`.
fn unquoted(column: &str) -> String {
    let name = column.strip_prefix("tool_row.").unwrap_or(column);
    let inner = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    inner.map_or_else(|| name.to_owned(), |inner| inner.replace("\"\"", "\""))
}

/// A cell of type `text` or `json`, both of which are sent as their text.
struct RawText(String);

impl FromSql<'_> for RawText {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(str::from_utf8(raw)?.to_owned()))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
