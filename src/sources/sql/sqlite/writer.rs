//! The one connection that writes to a file.

use std::ops::ControlFlow;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::{Lane, connection, errors};
use crate::registry::{Output, ToolError};
use crate::sources::sql::Write;
use crate::sources::sql::values::Declared;

pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    let connection = connection::open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // With less, a loss of power just after a commit can bring the journal back, and undo it.
    connection.execute_batch("pragma synchronous = extra; pragma foreign_keys = on")?;
    Ok(connection)
}

/// After the outer error nothing has changed, and the connection should not be used again.
pub fn write(
    connection: &mut Connection,
    write: &Write,
) -> rusqlite::Result<Result<Output, ToolError>> {
    Lane::Thread.run(connection, &write.cx, |connection| {
        // With the lock from the start, what the lookup finds stays true. A drop rolls it back.
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let output = match steps(&transaction, write)? {
            Ok(output) if write.keeps(&output) => output,
            unkept => return Ok(unkept),
        };
        match transaction.commit() {
            Ok(()) => Ok(Ok(output)),
            Err(error) if errors::code(&error) == Some(ErrorCode::SystemIoFailure) => {
                Ok(Err(ToolError::uncertain("The disk failed during the commit")))
            }
            Err(error) => Err(error),
        }
    })
}

fn steps(connection: &Connection, write: &Write) -> rusqlite::Result<Result<Output, ToolError>> {
    let found = write.lookup().map(|lookup| connection::read(connection, &lookup, Declared::Other));
    let row = match write.admit(found.transpose()?.flatten()) {
        Ok(ControlFlow::Continue(row)) => row,
        Ok(ControlFlow::Break(output)) => return Ok(Ok(output)),
        Err(error) => return Ok(Err(error)),
    };
    let mut returned = write.no_rows_yet();
    let mut prepared = connection.prepare_cached(&write.statement().sql)?;
    let mut cursor = prepared.query(connection::bound(write.statement(), &write.arguments))?;
    connection::gather(&mut cursor, &mut returned, Declared::Other)?;
    // The changes are counted, and some constraints checked, only when the statement ends.
    while cursor.next()?.is_some() {}
    Ok(write.settle(row, connection.changes(), returned))
}
