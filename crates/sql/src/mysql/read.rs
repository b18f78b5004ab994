//! Read queries, and the rows that any statement returns.

use std::pin::pin;

use mysql_async::prelude::Queryable;
use mysql_async::{Column, Row, Value as Sql};
use serde_json::{Map, Value};
use toolbooth_registry::{Arguments, ToolError};
use toolbooth_toolkit::declared::Rows;

use super::bind::Bound;
use super::error::Fault;
use super::{Access, MySqlError, Session, clauses, offsets, values};
use crate::remote::Work;
use crate::{Read, Statement, repeated, repeated_column};

/// How many unwanted rows are read before the statement is stopped instead.
const SKIPPED_ROWS: usize = 1000;

/// What a statement has returned.
pub struct Gathered {
    pub rows: Rows,
    /// The number of rows that were read, including those that did not fit.
    pub count: u64,
    pub first_row: Vec<(String, Sql)>,
    /// The server's count of affected rows, and its summary, such as `Records: 2  Duplicates: 1`.
    pub affected: u64,
    pub summary: String,
    pub insert_id: Option<u64>,
}

impl Work<Session, Option<Rows>> for Read {
    async fn run(&self, session: &mut Session) -> Result<Option<Rows>, MySqlError> {
        let watch = session.watch();
        let work = async {
            session.begin(Access::Read { rows: self.rows.needed() }).await?;
            if let Some(statement) = self.lookup.clone() {
                let bound = query(&statement, &self.arguments)?;
                if gather(session, &bound, Rows::new(0, 0), true).await?.count == 0 {
                    return Ok(None);
                }
            }
            fetch(session, self).await.map(Some)
        };
        watch.over(pin!(work)).await
    }
}

/// Runs a read's statement in the open transaction.
pub async fn fetch(session: &mut Session, read: &Read) -> Result<Rows, MySqlError> {
    let bound = query(&read.statement, &read.arguments)?;
    Ok(gather(session, &bound, read.rows.clone(), true).await?.rows)
}

pub async fn describe(
    session: &mut Session,
    statement: &Statement,
) -> Result<Vec<String>, MySqlError> {
    session.begin(Access::Read { rows: 1 }).await?;
    // The server looks first, so that a misspelt query is not called a write.
    let prepared = session.prepare(&Bound::new(statement, &Arguments::default(), &[])).await?;
    query(statement, &Arguments::default())?;
    Ok(names(&prepared.columns()))
}

/// Binds a statement that must be a query. A read-only transaction stops writes to tables, but not
/// `into outfile`, `set global` or a shared lock.
fn query(statement: &Statement, arguments: &Arguments) -> Result<Bound, MySqlError> {
    match clauses::is_plain_query(&statement.sql) {
        true => Ok(Bound::new(statement, arguments, &[])),
        false => Err(MySqlError::NoQuery),
    }
}

/// Runs a statement, and collects its rows. With `may_stop`, it is not run to its end if it has far
/// more rows than fit.
pub async fn gather(
    session: &mut Session,
    bound: &Bound,
    empty: Rows,
    may_stop: bool,
) -> Result<Gathered, MySqlError> {
    let (prepared, thread) = (session.prepare(bound).await?, session.thread.clone());
    let mut result =
        session.conn.exec_iter(&prepared, bound.values_for(prepared.params())?).await?;
    let columns = result.columns().unwrap_or_default();
    let names = names(&columns);
    // A lookup that only has to find a row may have any names.
    if let Some(name) = repeated(&names).filter(|_| empty.needed() > 1) {
        return Err(repeated_column(name).into());
    }
    let (mut rows, mut first_row) = (empty.clone(), Vec::new());
    let (mut count, mut skipped, mut is_full, mut is_intact) = (0, 0, false, true);
    loop {
        let row = match result.next().await.map_err(MySqlError::from) {
            Ok(Some(row)) => Row::unwrap(row),
            Ok(None) => break,
            Err(error) if skipped >= SKIPPED_ROWS && may_stop && error.is_interruption() => break,
            Err(MySqlError::Database(Fault::TooLarge)) if may_stop && empty.needed() > 1 => {
                rows.cut();
                is_intact = false;
                thread.stop().await;
                break;
            }
            Err(error) => return Err(error),
        };
        count += 1;
        if is_full {
            // A large row counts as several.
            let before = skipped;
            skipped += 1 + size(&row) / 4096;
            if may_stop && before < SKIPPED_ROWS && skipped >= SKIPPED_ROWS {
                thread.stop().await;
            }
        } else if size(&row) > rows.longest_source() {
            rows.cut();
            is_full = true;
        } else {
            is_full = !rows.push(as_json(&row, &columns, &names)?);
            if count == 1 && !may_stop {
                first_row = names.iter().cloned().zip(row).collect();
            }
        }
    }
    let (affected, summary) = (result.affected_rows(), result.info().into_owned());
    let insert_id = result.last_insert_id();
    let has_warnings = result.warnings() > 0 || skipped >= SKIPPED_ROWS;
    if has_warnings && is_intact {
        session.require_exact().await?;
    }
    let zoned = names.iter().zip(&*columns).filter(|(_, column)| values::has_zone(column));
    let zoned: Vec<_> = zoned.map(|(name, _)| name).collect();
    if !zoned.is_empty() {
        if !is_intact {
            return Err(MySqlError::Database(Fault::TooLarge));
        }
        let (mut found, is_cut) = std::mem::replace(&mut rows, empty).into_parts();
        offsets::fill(session, &mut found, &zoned).await?;
        found.into_iter().for_each(|row| _ = rows.push(row));
        if is_cut {
            rows.cut();
        }
    }
    rows.types = columns.iter().map(values::cell_type).collect();
    Ok(Gathered { rows, count, first_row, affected, summary, insert_id })
}

pub fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.name_str().into_owned()).collect()
}

fn size(row: &[Sql]) -> usize {
    row.iter().map(|value| if let Sql::Bytes(bytes) = value { bytes.len() } else { 0 }).sum()
}

fn as_json(row: &[Sql], columns: &[Column], names: &[String]) -> Result<Value, ToolError> {
    let cell = |((value, column), name): ((&Sql, &Column), &String)| {
        let value = match values::as_json(value, column)? {
            Value::String(time) if values::has_zone(column) => (time + offsets::UNKNOWN).into(),
            value => value,
        };
        Ok((name.clone(), value))
    };
    row.iter().zip(columns).zip(names).map(cell).collect::<Result<Map<_, _>, _>>().map(Value::from)
}
