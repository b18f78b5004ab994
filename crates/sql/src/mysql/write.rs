//! The transaction of a write.

use std::ops::ControlFlow;
use std::pin::pin;
use std::time::Duration;

use mysql_async::Value as Sql;
use mysql_async::prelude::Queryable;
use serde_json::json;
use toolbooth_registry::{Arguments, Output, ToolError};
use toolbooth_util::number;

use super::bind::Bound;
use super::cascades::{self, Forecast};
use super::catalog::{self, Table};
use super::clauses::{Clauses, Verb};
use super::counters::{self, Counts};
use super::error::refusal;
use super::{Access, MySqlError, Session, read};
use crate::changes::{Changes, TableChanges};
use crate::progress::{Progress, Ran};
use crate::remote::{Script, Work};
use crate::write::Part;
use crate::{Statement, Write, WriteShape};

/// The column in which an insert of one row returns the value of its `auto_increment` column.
const INSERT_ID: &str = "last_insert_id";
/// What stands for a table's name in the counts of the rows that triggers changed.
const OTHER_TABLES: &str = "other tables";
const INCOMPLETE_ROLLBACK: u16 = 1196;

/// A write's answer, and whether it is to be committed.
type Uncommitted = (Output, bool);

impl Work<Session, Uncommitted> for Write {
    const WAITS_AT_ONCE: bool = true;
    /// This is InnoDB's shortest wait for a row's lock.
    const SHORTEST_LOCK_WAIT: Duration = Duration::from_secs(1);

    async fn run(&self, session: &mut Session) -> Result<Uncommitted, MySqlError> {
        let result = session.watch().over(pin!(steps(session, self))).await;
        let result = result.map(|output| {
            let should_commit = self.should_commit(&output);
            (output, should_commit)
        });
        match result {
            Ok((_, true)) | Err(MySqlError::Silent | MySqlError::Lost(_)) => result,
            _ if session.conn.is_disconnected() => result,
            _ => roll_back(session).await.and(result),
        }
    }

    fn commit<'a>(&self, (_, should_commit): &'a Uncommitted) -> Option<&'a str> {
        should_commit.then_some("commit and no chain no release")
    }
}

async fn steps(session: &mut Session, write: &Write) -> Result<Output, MySqlError> {
    session.begin(Access::Write).await?;
    let found = match write.lookup() {
        Some(lookup) => Some(read::fetch(session, &lookup).await?),
        None => None,
    };
    let mut progress = match write.check_lookup(found)? {
        ControlFlow::Continue(row) => Progress::new(write, row),
        ControlFlow::Break(output) => return Ok(output),
    };
    for part in write.parts() {
        write.cx.proceed()?;
        let bound = Bound::new(&part.statement, &write.arguments, &progress.carried(part)?);
        let ran = run(session, write, part, &bound).await?;
        if let ControlFlow::Break(output) = progress.record(part, ran)? {
            return Ok(output);
        }
    }
    Ok(progress.finish()?)
}

/// Runs one statement, and counts all that it changes.
async fn run(
    session: &mut Session,
    write: &Write,
    Part { shape, .. }: &Part,
    bound: &Bound,
) -> Result<Ran<Sql>, MySqlError> {
    let (clauses, tables) = targets(session, bound, shape).await?;
    let keys = cascades::keys_to_follow(session, &clauses, &tables).await?;
    let mut forecast = Forecast::default();
    if let Some((sql, placeholders)) = clauses.selection.clone().filter(|_| !keys.is_empty()) {
        let selection = Bound { sql, values: bound.values[..placeholders].to_vec() };
        forecast =
            cascades::forecast(session, &keys, &tables[0], &selection, write.max_rows()).await?;
    }
    let before = Counts::now(session).await?;
    let mut gathered = read::gather(session, bound, write.empty_rows(), false).await?;
    let all = Counts::now(session).await?.minus(before);
    let (own, overwritten) = counters::own(clauses.verb, shape, &gathered, all);
    // A row may be gone before its turn if the table refers to itself, so fewer can be right.
    let selected = forecast.selected.unwrap_or(own);
    if own > selected || own < selected && clauses.has_limit {
        return Err(refusal(
            "it would not delete just the rows that meet its conditions, so the rows that foreign \
             keys change cannot be counted against max_rows",
        ));
    }
    let others = counters::of_triggers(all, overwritten);
    counters::require_no_cascade(session, &tables[0].schema, others).await?;
    let mut changed = forecast.tables;
    let deleted = overwritten.deleted + selected - own;
    match changed.iter_mut().find(|table| table.is_own) {
        Some(table) => table.deleted += deleted,
        None => {
            let table = tables[0].name.clone();
            changed.insert(0, TableChanges { table, is_own: true, deleted, updated: 0 });
        }
    }
    let Counts { deleted, updated, .. } = others;
    changed.push(TableChanges { table: OTHER_TABLES.into(), is_own: false, deleted, updated });
    if let Some(id) = gathered.insert_id.filter(|_| shape.only_adds && !shape.returns) {
        gathered.first_row.push((INSERT_ID.into(), Sql::UInt(id)));
        if own == 1 {
            gathered.rows.push(json!({INSERT_ID: number::number(&id.to_string())}));
        }
    }
    let changes = Changes { own, tables: changed };
    Ok(Ran { changes, returned: gathered.rows, first_row: gathered.first_row })
}

async fn targets(
    session: &mut Session,
    bound: &Bound,
    shape: &WriteShape,
) -> Result<(Clauses, Vec<Table>), MySqlError> {
    let clauses = Clauses::of(&bound.sql, &shape.written_table).ok_or(MySqlError::NoQuery)?;
    let tables = catalog::written_tables(session, &clauses).await?;
    Ok((clauses, tables))
}

/// Rolls back. The tables of the statements can, but one that a trigger wrote to may not.
async fn roll_back(session: &mut Session) -> Result<(), MySqlError> {
    session.conn.query_drop("rollback and no chain no release").await?;
    if session.conn.get_warnings() > 0
        && session.warnings().await?.iter().any(|(code, _)| *code == INCOMPLETE_ROLLBACK)
    {
        let cause = "A trigger wrote to a table that cannot roll back, and the rest was undone";
        return Err(ToolError::uncertain(cause).into());
    }
    Ok(())
}

pub async fn describe(
    session: &mut Session,
    statement: &Statement,
    shape: &WriteShape,
) -> Result<Vec<String>, MySqlError> {
    session.begin(Access::Write).await?;
    let bound = Bound::new(statement, &Arguments::default(), &[]);
    let prepared = session.prepare(&bound).await?;
    let (clauses, tables) = targets(session, &bound, shape).await?;
    cascades::keys_to_follow(session, &clauses, &tables).await?;
    let mut columns = read::names(&prepared.columns());
    if shape.returns && columns.is_empty() {
        // MariaDB names these columns only when it runs the statement.
        let (list, table) = (clauses.returning, &shape.written_table);
        let query = session.conn.prep(format!("select {list}\nfrom {table}")).await?;
        columns = read::names(&query.columns());
    } else if clauses.verb == Verb::Insert && shape.only_adds && !shape.returns {
        let sql = "select 1 from information_schema.columns \
                   where table_schema = ? and table_name = ? and extra like '%auto_increment%'";
        let Table { schema, name } = &tables[0];
        let found: Option<u8> = session.conn.exec_first(sql, (schema, name)).await?;
        columns.extend(found.map(|_| INSERT_ID.into()));
    }
    Ok(columns)
}

/// Runs internal statements, and returns the number of rows that the last one changed.
pub async fn script(session: &mut Session, script: &Script) -> Result<u64, MySqlError> {
    session.begin(Access::Write).await?;
    for sql in &script.statements {
        // `create` commits by itself, so a dry run only has the server check the right to it.
        if sql.starts_with("create") && !script.commits {
            return Ok(session.conn.prep(sql.as_str()).await.map(|_| 0)?);
        }
        session.conn.query_drop(sql).await?;
    }
    Ok(session.conn.affected_rows())
}
