//! Connections that can only read.

use std::path::PathBuf;
use std::sync::Mutex;

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, OpenFlags};

use super::{connection, errors};
use crate::declared::Rows;
use crate::lock::lock;
use crate::registry::{Context, ToolError};
use crate::sources::sql::values::Declared;
use crate::sources::sql::{Read, Statement, Trouble};

const MOST_IDLE: usize = 8;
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

    pub fn read(&self, name: &str, read: Read, cx: &Context) -> Result<Option<Rows>, ToolError> {
        let run = |connection: &mut Connection| {
            connection::for_call(connection, cx, |connection| {
                connection::read(connection, read, self.computed)
            })
        };
        self.with(run).map_err(|error| errors::tool_error(name, error, cx))
    }

    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let idle = lock(&self.idle).pop();
        let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
        let result = work(&mut connection)?;
        let mut idle = lock(&self.idle);
        if idle.len() < MOST_IDLE {
            idle.push(connection);
        }
        Ok(result)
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
