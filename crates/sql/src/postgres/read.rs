//! Read queries. The server encodes each row as JSON, so every type keeps PostgreSQL's own format.

use std::pin::pin;

use futures_util::TryStreamExt;
use serde_json::Value;
use toolbooth_registry::ToolError;
use toolbooth_toolkit::declared::Rows;
use toolbooth_util::number;

use super::literal::{Parameters, parameters};
use super::session::READING;
use super::{PostgresError, Session, describe};
use crate::remote::Work;
use crate::{Read, repeated, repeated_column};

impl Work<Session, Option<Rows>> for Read {
    async fn run(&self, session: &mut Session) -> Result<Option<Rows>, PostgresError> {
        let session = &*session;
        let attempt = async || {
            if !self.wants_types {
                return session.read_only(pin!(fetch(session, self))).await;
            }
            session.begin(READING).await?;
            let found = fetch(session, self).await;
            session.roll_back().await.and(found)
        };
        match attempt().await {
            Err(error) if error.is_rejection() && Box::pin(learn_types(session, self)).await? => {
                attempt().await
            }
            result => result,
        }
    }
}

/// Repeats type inference for the read's statements. Returns whether any argument type changed.
pub async fn learn_types(session: &Session, read: &Read) -> Result<bool, PostgresError> {
    let mut has_changed = false;
    for statement in read.lookup.iter().chain([&read.statement]) {
        has_changed |= describe::learn_types(session, statement).await?;
    }
    Ok(has_changed)
}

/// Runs a read in the open transaction. Returns `None` if its lookup found no row.
pub async fn fetch(session: &Session, read: &Read) -> Result<Option<Rows>, PostgresError> {
    let mut rows = read.rows.clone();
    // The limit ends the query early. Wrapping it as a subquery also rejects anything but a query.
    let (json, limit) = (as_json(&rows), rows.needed());
    let query = |sql: &str| format!("select {json} from ({sql}) as tool_row limit {limit}");
    let mut bound = parameters(&read.statement, &read.arguments);
    // Joining the lookup and the query gives them one snapshot. An empty query gives one NULL row.
    let sql = match &read.lookup {
        None => query(&read.statement.sql),
        Some(lookup) => {
            let (lookup_sql, query) = (lookup.sql_after(bound.len()), query(&read.statement.sql));
            bound.extend(parameters(lookup, &read.arguments));
            format!(
                "select tool_rows.* from (select from ({lookup_sql}) as tool_row limit 1) as tool_lookup \
                 left join ({query}) as tool_rows on true"
            )
        }
    };
    let gathered = gather(session, &sql, bound, &mut rows).await?;
    if read.wants_types && !gathered.columns.is_empty() {
        rows.types =
            Box::pin(describe::cell_types(session, &read.statement, &gathered.columns)).await?;
    }
    Ok((read.lookup.is_none() || gathered.has_rows).then_some(rows))
}

/// Returns the SQL expression that encodes `tool_row` as JSON. The server truncates a row that is
/// too large for the answer, so that a huge value does not use this process's memory.
pub fn as_json(rows: &Rows) -> String {
    format!("left(to_json(tool_row.*)::text, {})", rows.longest_source())
}

#[derive(Default)]
pub struct Gathered {
    has_rows: bool,
    pub columns: Vec<String>,
    /// The value of the second column, in which a write returns the number of rows that it changed.
    pub count: u64,
    /// The value of the third column, in which a write returns its row as a record's text.
    pub record: Option<String>,
}

/// Runs a statement whose first column is [`as_json`], and collects its rows. Reads the result to
/// the end, because an error may follow the rows.
pub async fn gather(
    session: &Session,
    sql: &str,
    bound: Parameters,
    rows: &mut Rows,
) -> Result<Gathered, PostgresError> {
    let mut found = pin!(session.client.query_typed_raw(sql, bound).await?);
    let (mut gathered, mut wants_more) = (Gathered::default(), true);
    let longest = rows.longest_source();
    while let Some(row) = found.try_next().await? {
        let is_first = !std::mem::replace(&mut gathered.has_rows, true);
        if row.len() > 1 {
            gathered.count = row.try_get::<_, i64>(1)?.unsigned_abs();
            gathered.record = gathered.record.or(row.try_get(2)?);
        }
        match row.try_get::<_, Option<&str>>(0)?.filter(|_| wants_more) {
            Some(json) if json.len() >= longest => {
                rows.cut();
                wants_more = false;
            }
            Some(json) => {
                if is_first {
                    gathered.columns = column_names(json)?;
                    if let Some(name) = repeated(&gathered.columns) {
                        return Err(repeated_column(name).into());
                    }
                }
                wants_more = rows.push(parsed(json)?);
            }
            None => {}
        }
    }
    Ok(gathered)
}

/// Returns the member names of a row's JSON, including repeated ones.
pub fn column_names(json: &str) -> Result<Vec<String>, ToolError> {
    Ok(number::members(json).map_err(unreadable)?.into_iter().map(|(name, _)| name).collect())
}

pub fn parsed(json: &str) -> Result<Value, ToolError> {
    number::parse(json).map_err(unreadable)
}

fn unreadable(error: serde_json::Error) -> ToolError {
    ToolError::internal(format!("a row is unreadable: {error}"))
}
