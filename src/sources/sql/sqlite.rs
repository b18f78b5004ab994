//! SQLite: read-only connections, and a database in a file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, Error, ErrorCode, OpenFlags, params_from_iter};
use toml::Spanned;

use super::statement::Statement;
use super::values::{self, Declared};
use super::{Database, Read, Trouble, outage, repeated, repeated_column, unavailable};
use crate::config::{Fault, Text};
use crate::declared::Rows;
use crate::folder::{self, Node};
use crate::registry::{Context, Pending, ToolError};

const MOST_IDLE: usize = 8;
/// What FTS5 and the `pragma_…` tables ask for.
const READING_PRAGMAS: [&str; 6] =
    ["data_version", "table_info", "table_xinfo", "table_list", "index_list", "foreign_key_list"];

/// Read-only connections to one database.
pub struct Readers {
    address: PathBuf,
    /// What a column with no declared type holds.
    computed: Declared,
    idle: Mutex<Vec<Connection>>,
}

pub struct File {
    name: Text,
    path: PathBuf,
    init: Option<Spanned<PathBuf>>,
    /// With the file that they have open, since another may be moved into its place.
    readers: Mutex<Option<(Node, Arc<Readers>)>>,
}

impl Readers {
    pub fn new(address: PathBuf, computed: Declared) -> Self {
        Self { address, computed, idle: Mutex::default() }
    }

    pub fn describe(&self, statement: &Statement) -> Result<Vec<String>, Trouble> {
        let described = self.with(|connection| {
            let prepared = connection.prepare_cached(&statement.sql)?;
            let only_reads = prepared.readonly() && prepared.column_count() > 0;
            Ok(only_reads.then(|| prepared.column_names().map(str::to_owned).collect()))
        });
        match described {
            Ok(columns) => columns.ok_or(Trouble::Writes),
            Err(error) if is_outage(&error) => Err(Trouble::Unavailable),
            Err(error) if code(&error) == Some(ErrorCode::AuthorizationForStatementDenied) => {
                Err(Trouble::Writes)
            }
            Err(error) => {
                let words = words(&error);
                let about = words.rsplit_once(": ").map(|(_, name)| name.to_owned());
                Err(Trouble::Rejected(words, about))
            }
        }
    }

    pub fn read(&self, name: &Text, read: Read, cx: &Context) -> Result<Option<Rows>, ToolError> {
        let result = self.with(|connection| {
            let deadline = cx.deadline();
            connection.progress_handler(5000, Some(move || Instant::now() > deadline))?;
            connection.busy_timeout(cx.time_left())?;
            let result = self.run(connection, read);
            connection.progress_handler(0, None::<fn() -> bool>)?;
            result
        });
        result.map_err(|error| match error {
            Error::InvalidColumnName(column) => repeated_column(&column),
            _ if code(&error) == Some(ErrorCode::OperationInterrupted) => ToolError::overran(),
            _ if is_outage(&error) => unavailable(name, words(&error)),
            // What goes wrong while a statement runs may quote an argument.
            Error::SqliteFailure(_, Some(words)) => {
                let cause = words.split([':', '"', '\'']).next().unwrap_or_default();
                ToolError::failed("The database could not run the query with these arguments.")
                    .because(cause)
            }
            _ => ToolError::internal(words(&error)),
        })
    }

    fn run(&self, connection: &Connection, mut read: Read) -> rusqlite::Result<Option<Rows>> {
        let arguments = |statement: &Statement| {
            let values =
                statement.slots.iter().map(|slot| values::bound(read.arguments.get(&slot.name)));
            params_from_iter(values.collect::<Vec<_>>())
        };
        // While the lookup's cursor is open, the query sees the same state.
        let mut lookup = read
            .lookup
            .as_ref()
            .map(|lookup| connection.prepare_cached(&lookup.sql))
            .transpose()?;
        let cursor = lookup
            .as_mut()
            .zip(read.lookup.as_ref())
            .map(|(prepared, lookup)| prepared.query(arguments(lookup)));
        let mut cursor = cursor.transpose()?;
        if let Some(cursor) = &mut cursor
            && cursor.next()?.is_none()
        {
            return Ok(None);
        }
        let mut prepared = connection.prepare_cached(&read.statement.sql)?;
        let mut found = prepared.query(arguments(&read.statement))?;
        let mut columns = None;
        while let Some(row) = found.next()? {
            // Only after a step, at which SQLite prepares again if the schema has changed.
            let (names, types) = match &mut columns {
                Some(columns) => columns,
                unknown => unknown.insert(self.columns(row.as_ref())?),
            };
            let cells = names.iter().zip(types).enumerate();
            let cells = cells.map(|(index, (name, declared))| {
                Ok((name, values::as_json(row.get_ref(index)?, *declared)))
            });
            if !read.rows.push(cells.collect::<rusqlite::Result<_>>()?) {
                break;
            }
        }
        Ok(Some(read.rows))
    }

    fn columns(
        &self,
        prepared: &rusqlite::Statement,
    ) -> rusqlite::Result<(Vec<String>, Vec<Declared>)> {
        let column = |column: rusqlite::Column| {
            (column.name().to_owned(), column.decl_type().map_or(self.computed, Declared::named))
        };
        let (names, types): (Vec<_>, _) = prepared.columns().map(column).unzip();
        repeated(&names)
            .cloned()
            .map_or(Ok((names, types)), |name| Err(Error::InvalidColumnName(name)))
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
        let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
        let result = work(&mut connection)?;
        if let Some(mut idle) = self.idle.lock().ok().filter(|idle| idle.len() < MOST_IDLE) {
            idle.push(connection);
        }
        Ok(result)
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(&self.address, flags)?;
        // By default a misspelt "name" is taken for a string, and gives wrong rows.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        // A container may have nowhere to put the files of a large sort.
        connection.execute_batch("pragma query_only = on; pragma temp_store = memory")?;
        connection.set_prepared_statement_cache_capacity(200);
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

impl File {
    pub fn new(name: Text, path: PathBuf, init: Option<Spanned<PathBuf>>) -> Self {
        Self { name, path, init, readers: Mutex::default() }
    }

    fn readers(&self) -> Result<Arc<Readers>, String> {
        let metadata = self
            .path
            .metadata()
            .map_err(|error| format!("{}: {}", self.path.display(), error.kind()))?;
        let (node, mut readers) =
            (folder::node(&metadata), self.readers.lock().map_err(|error| error.to_string())?);
        readers.take_if(|(open, _)| *open != node);
        Ok(readers
            .get_or_insert_with(|| {
                (node, Arc::new(Readers::new(self.path.clone(), Declared::Other)))
            })
            .1
            .clone())
    }

    /// Builds it beside its place, so that neither a failed script nor a second process sees half.
    fn create(&self, script: &Path) -> Result<(), String> {
        let script = std::fs::read(script)
            .map_err(|error| format!("{}: {}", script.display(), error.kind()))?;
        let script = folder::decode(&script, encoding_rs::UTF_8)?;
        let draft = self.path.with_extension(format!("{}.draft", crate::random::hex::<6>()));
        let built = Connection::open(&draft).and_then(|connection| {
            connection.execute_batch(&script)?;
            Ok(connection.is_autocommit())
        });
        let placed = match built {
            Ok(true) => std::fs::hard_link(&draft, &self.path)
                .or_else(|_| {
                    if self.path.exists() { Ok(()) } else { std::fs::rename(&draft, &self.path) }
                })
                .map_err(|error| error.to_string()),
            Ok(false) => Err("it begins a transaction and never commits".into()),
            Err(error) => Err(words(&error)),
        };
        let _ = std::fs::remove_file(&draft);
        placed
    }
}

impl Database for File {
    fn open(&self) -> Vec<Fault> {
        if let Some(init) = self.init.as_ref().filter(|_| !self.path.exists())
            && let Err(cause) = self.create(init.get_ref())
        {
            return vec![Fault::at(
                init,
                format!("cannot make the database with this script: {cause}"),
            )];
        }
        let probe = |connection: &mut Connection| {
            connection.prepare("select * from sqlite_schema").map(drop)
        };
        let opened =
            self.readers().and_then(|readers| readers.with(probe).map_err(|error| words(&error)));
        opened.err().map(|cause| outage(&self.name, &cause)).into_iter().collect()
    }

    fn describe(&self, statement: &Arc<Statement>) -> Result<Vec<String>, Trouble> {
        self.readers().map_err(|_| Trouble::Unavailable)?.describe(statement)
    }

    fn read<'a>(self: Arc<Self>, read: Read, cx: &'a Context) -> Pending<'a, Option<Rows>> {
        let context = cx.clone();
        Box::pin(cx.blocking(move || {
            self.readers()
                .map_err(|cause| unavailable(&self.name, cause))?
                .read(&self.name, read, &context)
        }))
    }
}

fn code(error: &Error) -> Option<ErrorCode> {
    match error {
        Error::SqliteFailure(error, _) | Error::SqlInputError { error, .. } => Some(error.code),
        _ => None,
    }
}

fn is_outage(error: &Error) -> bool {
    use ErrorCode::{
        CannotOpen, DatabaseBusy, DatabaseCorrupt, DatabaseLocked, NotADatabase, SystemIoFailure,
    };
    matches!(
        code(error),
        Some(
            CannotOpen
                | DatabaseBusy
                | DatabaseCorrupt
                | DatabaseLocked
                | NotADatabase
                | SystemIoFailure
        )
    )
}

/// SQLite's message, without the statement that the library adds.
pub fn words(error: &Error) -> String {
    match error {
        Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    }
}
