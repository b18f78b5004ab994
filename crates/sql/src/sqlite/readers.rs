//! Connections that can only read.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, OpenFlags, Result};
use toolbooth_registry::{Context, json_len};
use toolbooth_toolkit::declared::Rows;
use toolbooth_util::lock;

use super::{RunOn, connection, explore};
use crate::values::Declared;
use crate::{Read, Statement};

const MAX_IDLE: usize = 8;
/// The largest arguments for a read on the worker. With more, one step of a query could be slow.
const QUICK_ARGUMENT_BYTES: usize = 1024;
/// The read-only pragmas that FTS5 and the `pragma_…` tables use.
const READING_PRAGMAS: [&str; 7] = [
    "data_version",
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "foreign_key_list",
];

/// Idle connections to one database.
#[derive(Default)]
pub struct Readers(Mutex<Vec<Connection>>);

impl Readers {
    pub fn take(&self) -> Option<Connection> {
        lock(&self.0).pop()
    }

    pub fn keep(&self, connection: Connection) {
        let mut idle = lock(&self.0);
        if idle.len() < MAX_IDLE {
            idle.push(connection);
        }
    }

    /// Tries to read without blocking. Returns `None` if the read has to move to a blocking thread.
    pub fn try_read(&self, read: &Read, computed: Declared, cx: &Context) -> Option<Option<Rows>> {
        (json_len(read.arguments.as_map()) <= QUICK_ARGUMENT_BYTES).then_some(())?;
        let mut connection = self.take()?;
        let result =
            RunOn::Worker.run(&mut connection, cx, |connection| timed(connection, read, computed));
        self.keep(connection);
        result.ok()
    }
}

/// Opens a connection that can only read. `settings` are extra pragmas to run first.
pub fn connect(address: &Path, mode: OpenFlags, settings: &str) -> Result<Connection> {
    let mut connection = connection::open(address, mode)?;
    restrict(&mut connection, settings).map(|()| connection)
}

/// Makes a connection one that can only read.
pub fn restrict(connection: &mut Connection, settings: &str) -> Result<()> {
    connection.execute_batch(&format!("pragma query_only = on; {settings}"))?;
    connection.authorizer(Some(authorize))
}

/// Runs a read, and notes whether it was quick.
pub fn timed(connection: &Connection, read: &Read, computed: Declared) -> Result<Option<Rows>> {
    let started = Instant::now();
    let result = connection::read(connection, read, computed);
    read.statement.timing.note(if result.is_ok() { started.elapsed() } else { Duration::MAX });
    result
}

/// Returns the column names, or `None` unless the statement is a query that only reads.
pub fn describe(connection: &Connection, statement: &Statement) -> Result<Option<Vec<String>>> {
    // A cached statement would have the columns of the schema that it was prepared for.
    if let Some(strict) = &statement.strict_sql {
        connection.prepare(strict)?;
    }
    let prepared = connection.prepare(&statement.sql)?;
    let only_reads = prepared.readonly() && prepared.column_count() > 0;
    Ok(only_reads.then(|| prepared.column_names().map(str::to_owned).collect()))
}

/// Denies what a read-only connection could otherwise do: create files, or change its own settings.
fn authorize(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Read { table_name, column_name } => {
            explore::authorize_read(table_name, column_name, context.accessor)
        }
        AuthAction::Pragma { pragma_name, .. } if READING_PRAGMAS.contains(&pragma_name) => {
            Authorization::Allow
        }
        AuthAction::Pragma { .. }
        | AuthAction::Attach { .. }
        | AuthAction::Detach { .. }
        | AuthAction::Transaction { .. }
        | AuthAction::Savepoint { .. }
        | AuthAction::Unknown { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    }
}
