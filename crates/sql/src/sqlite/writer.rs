//! Writes to a database file. Each write opens its own connection, so it sees the current file.

use std::ops::ControlFlow;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode, OpenFlags, Result, params_from_iter};
use toolbooth_registry::{Context, Output, ToolError};

use super::counters::Counters;
use super::replacement::{Failure, FileUse};
use super::{RunOn, connection, errors};
use crate::Write;
use crate::progress::{Progress, Ran};
use crate::values::{self, Declared};
use crate::write::Part;

/// A result, and whether its changes are to be committed.
type Settled<T> = Result<(Result<T, ToolError>, bool)>;

pub fn open(file: &FileUse) -> Result<Connection> {
    let connection = connection::open(&file.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, file.must_keep_log())?;
    Ok(connection)
}

pub fn write(file: &FileUse, write: &Write) -> Result<Result<Output, ToolError>, Failure> {
    // `cp` first truncates the file. Rolling back a transaction begun then would truncate it again.
    if file.look()?.len() == 0 {
        return Err(Failure::Changing);
    }
    transaction(file, &write.cx, |connection| {
        let output = steps(connection, write)?;
        let should_commit = output.as_ref().is_ok_and(|output| write.should_commit(output));
        Ok((output, should_commit))
    })
}

/// Runs `work` in a transaction. If the outer result is an error, nothing was changed.
pub fn transaction<T>(
    file: &FileUse,
    cx: &Context,
    work: impl FnOnce(&mut Connection) -> Settled<T>,
) -> Result<Result<T, ToolError>, Failure> {
    let mut connection = open(file)?;
    let result = RunOn::Thread.run(&mut connection, cx, |connection| {
        // Below `extra`, a power loss just after a commit can undo it. `immediate` takes the write
        // lock at once, so the lookup's result stays true. Closing the connection rolls back.
        connection.execute_batch(
            "pragma synchronous = extra; pragma foreign_keys = on; begin immediate",
        )?;
        let before = file.look()?;
        let settled = work(connection);
        if file.was_overwritten(&before)? && !has_spilled(file) {
            return Err(Failure::Changing);
        }
        let (result, should_commit) = settled?;
        match should_commit.then(|| connection.execute_batch("commit")) {
            Some(Err(error)) if errors::code(&error) == Some(ErrorCode::SystemIoFailure) => {
                Ok(Err(ToolError::uncertain("The disk failed during the commit")))
            }
            committed => Ok(committed.transpose().map(|_| result)?),
        }
    });
    match result {
        Err(Failure::Changing) => {
            drop(connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true))
        }
        Ok(Ok(_)) if connection.is_autocommit() => empty_log(&connection),
        _ => {}
    }
    result
}

fn steps(connection: &mut Connection, write: &Write) -> Result<Result<Output, ToolError>> {
    let found = write.lookup().map(|lookup| connection::read(connection, &lookup, Declared::Other));
    let row = match write.check_lookup(found.transpose()?.flatten()) {
        Ok(ControlFlow::Continue(row)) => row,
        Ok(ControlFlow::Break(output)) => return Ok(Ok(output)),
        Err(error) => return Ok(Err(error)),
    };
    let mut progress = Progress::new(write, row);
    for part in write.parts() {
        let ran = match progress.carried(part) {
            Ok(carried) => run(connection, write, part, carried)?,
            Err(error) => return Ok(Err(error)),
        };
        if let Some(end) = progress.record(part, ran).map(ControlFlow::break_value).transpose() {
            return Ok(end);
        }
    }
    Ok(progress.finish())
}

fn run(
    connection: &mut Connection,
    write: &Write,
    part: &Part,
    carried: Vec<Option<&Value>>,
) -> Result<Ran<Value>> {
    let (counters, mut returned) = (Counters::start(connection, part)?, write.empty_rows());
    let bound = part.statement.slots.iter().zip(carried).map(|(slot, carried)| {
        let argument = || values::bound(&slot.kind, write.arguments.get(&slot.name));
        carried.cloned().unwrap_or_else(argument)
    });
    let mut prepared = connection::prepare(connection, &part.statement)?;
    let (mut cursor, mut first_row) = (prepared.query(params_from_iter(bound))?, Vec::new());
    if let Some(row) = cursor.next()? {
        let may_be_used = write.parts().len() > 1;
        for (index, name) in row.as_ref().column_names().enumerate().filter(|_| may_be_used) {
            first_row.push((name.to_owned(), row.get(index)?));
        }
        let columns = connection::columns_of(row, Declared::Other);
        if connection::add_row(row, &columns, &mut returned)? {
            connection::gather(&mut cursor, &mut returned, Declared::Other)?;
        }
    }
    // The changes are counted, and some constraints checked, only when the statement ends.
    while cursor.next()?.is_some() {}
    Ok(Ran { changes: counters.finish(connection)?, returned, first_row })
}

/// Whether this transaction has outgrown its page cache and so has written to the file itself. It
/// then holds the exclusive lock, which a second connection detects.
fn has_spilled(file: &FileUse) -> bool {
    let opened = Connection::open_with_flags(&file.path, OpenFlags::SQLITE_OPEN_READ_ONLY);
    let probe = opened.and_then(|probe| {
        probe.busy_timeout(Duration::ZERO)?;
        connection::in_snapshot(&probe, || Ok(()))
    });
    probe.is_err_and(|error| errors::code(&error) == Some(ErrorCode::DatabaseBusy))
}

/// Checkpoints and truncates the write-ahead log, so that its pages cannot be applied to another
/// file. This never waits: a program that blocks it runs its own checkpoint when it closes.
fn empty_log(connection: &Connection) {
    let _ = connection
        .busy_timeout(Duration::ZERO)
        .and_then(|()| connection.query_row("pragma wal_checkpoint(truncate)", [], |_| Ok(())));
}
