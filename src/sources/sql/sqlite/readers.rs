//! Connections that can only read.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, OpenFlags};

use super::{Lane, connection, errors};
use crate::declared::Rows;
use crate::lock::lock;
use crate::registry::{Context, ToolError, json_len};
use crate::sources::sql::values::Declared;
use crate::sources::sql::{Read, Statement, Trouble};

const MOST_IDLE: usize = 8;
/// With more, a single step of a quick query could be slow.
const QUICK_ARGUMENT_BYTES: usize = 1024;
/// What FTS5 and the `pragma_…` tables ask for.
const READING_PRAGMAS: [&str; 6] =
    ["data_version", "table_info", "table_xinfo", "table_list", "index_list", "foreign_key_list"];

pub struct Readers {
    address: PathBuf,
    /// What a column with no declared type holds.
    computed: Declared,
    /// Whether they may undo what a killed writer left half done. Until one does, nobody can read.
    may_recover: bool,
    idle: Mutex<Vec<Connection>>,
}

impl Readers {
    pub fn new(address: PathBuf, computed: Declared, may_recover: bool) -> Self {
        Self { address, computed, may_recover, idle: Mutex::default() }
    }

    pub fn describe(&self, statement: &Statement) -> Result<Vec<String>, Trouble> {
        let described = self.with(|connection| {
            // A statement is prepared against the schema as this connection last saw it.
            connection::refresh(connection)?;
            let prepared = connection.prepare(&statement.sql)?;
            let only_reads = prepared.readonly() && prepared.column_count() > 0;
            Ok(only_reads.then(|| prepared.column_names().map(str::to_owned).collect()))
        });
        described.map_err(|error| errors::trouble(&error))?.ok_or(Trouble::Writes)
    }

    /// Blocks.
    pub fn read(&self, name: &str, read: &Read, cx: &Context) -> Result<Option<Rows>, ToolError> {
        self.with(|connection| self.run(connection, read, Lane::Thread, cx))
            .map_err(|error| errors::tool_error(name, error, cx))
    }

    /// Does not block. `None` if the read has to go to a thread after all.
    pub fn read_at_once(&self, read: &Read, cx: &Context) -> Option<Option<Rows>> {
        (json_len(read.arguments.as_map()) <= QUICK_ARGUMENT_BYTES).then_some(())?;
        let mut connection = lock(&self.idle).pop()?;
        let result = self.run(&mut connection, read, Lane::Worker, cx);
        self.keep(connection);
        result.ok()
    }

    fn run(
        &self,
        connection: &mut Connection,
        read: &Read,
        lane: Lane,
        cx: &Context,
    ) -> rusqlite::Result<Option<Rows>> {
        let started = Instant::now();
        let result = lane
            .run(connection, cx, |connection| connection::read(connection, read, self.computed));
        read.statement.form.note(if result.is_ok() { started.elapsed() } else { Duration::MAX });
        result
    }

    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let idle = lock(&self.idle).pop();
        let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
        let result = work(&mut connection)?;
        self.keep(connection);
        Ok(result)
    }

    fn keep(&self, connection: Connection) {
        let mut idle = lock(&self.idle);
        if idle.len() < MOST_IDLE {
            idle.push(connection);
        }
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let mode = if self.may_recover {
            OpenFlags::SQLITE_OPEN_READ_WRITE
        } else {
            OpenFlags::SQLITE_OPEN_READ_ONLY
        };
        let mut connection = connection::open(&self.address, mode)?;
        connection.execute_batch("pragma query_only = on")?;
        connection.authorizer(Some(authorize))?;
        Ok(connection)
    }
}

/// Refuses what a read-only connection would still do: make files, or change its own settings.
fn authorize(context: AuthContext) -> Authorization {
    match context.action {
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
