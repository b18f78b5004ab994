//! The SQLite backend for database files, and the code that it shares with data files.

mod connection;
mod counters;
mod errors;
pub mod explore;
mod file_readers;
mod math;
pub mod readers;
mod replacement;
mod schedule;
#[cfg(unix)]
mod side_files;
mod temporary;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::hooks::Authorization;
use rusqlite::{Connection, OpenFlags};
use toolbooth_config::{self as config, Diagnostic, Store};
use toolbooth_registry::{Answer, Context, Health, HealthCheck, Pending, ToolError};
use toolbooth_toolkit::declared::Rows;
use toolbooth_toolkit::folder;
use toolbooth_util::parallel;
use toolbooth_util::text::io_error_message;

use super::dialect::Dialect;
use super::explore::{Explored, Query};
use super::values::Declared;
use super::{
    Database, DescribeError, Described, Read, Statement, Writable, Write, WriteShape, outage,
    unavailable,
};

pub use connection::open;
pub use errors::{describe_error, error_message, tool_error};
use file_readers::FileReaders;
pub use math::is_math_function;
pub use readers::Readers;
use replacement::{Failure, FileTracker, FileUse};
pub use schedule::{QueryTiming, RunOn};

/// The number of attempts to use a file that is being replaced, and the pause between them.
const TRIES: usize = 20;
const PAUSE: Duration = Duration::from_millis(25);
/// How many statements are checked under one lock of the file, which holds up its writers.
const DESCRIBED_AT_ONCE: usize = 200;

pub struct File {
    name: String,
    tracker: FileTracker,
    readers: FileReaders,
    /// Serialises writes. It is an async mutex, so that a waiting write holds no thread.
    write_turn: Arc<tokio::sync::Mutex<()>>,
}

impl File {
    pub fn new(name: &str, path: &Path, is_written: bool) -> Self {
        Self {
            name: name.into(),
            tracker: FileTracker::new(path),
            readers: FileReaders::new(is_written),
            write_turn: Arc::default(),
        }
    }

    /// Runs `work` on the current file, and retries if the file is replaced meanwhile. This blocks.
    fn using<T>(&self, work: impl Fn(&FileUse) -> Result<T, Failure>) -> Result<T, Failure> {
        let attempt = || self.tracker.begin_use().and_then(|file| work(&file));
        for _ in 1..TRIES {
            match attempt() {
                // Files also look mismatched for an instant while another program closes them.
                Err(Failure::Changing | Failure::Mismatch(_)) => std::thread::sleep(PAUSE),
                result => return result,
            }
        }
        attempt()
    }

    fn reading<T>(
        &self,
        cx: Option<&Context>,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Failure> {
        self.using(|file| self.readers.with(file, cx, &work))
    }

    async fn writing<T: Send + 'static>(
        self: Arc<Self>,
        cx: Context,
        work: impl Fn(&FileUse) -> Result<Result<T, ToolError>, Failure> + Send + 'static,
    ) -> Result<T, ToolError> {
        let (turn, context) = (cx.within(self.write_turn.clone().lock_owned()).await?, cx.clone());
        let write = move || {
            let _turn = turn;
            self.using(work).map_err(|failure| self.tool_error(failure, &context))?
        };
        cx.blocking(write).await
    }

    fn describe_together(&self, statements: &[&Statement]) -> Vec<Described> {
        let described = self.reading(None, |connection| {
            let describe = |statement: &&Statement| match readers::describe(connection, statement) {
                Ok(columns) => columns.ok_or(DescribeError::Writes),
                Err(error) => Err(describe_error(&error)),
            };
            Ok(statements.iter().map(describe).collect())
        });
        described.unwrap_or_else(|failure| vec![Err(describe_failure(failure)); statements.len()])
    }

    fn tool_error(&self, failure: Failure, cx: &Context) -> ToolError {
        match failure {
            Failure::Sqlite(error) => tool_error(&self.name, error, cx),
            other => unavailable(&self.name, cause(other)),
        }
    }
}

impl Database for File {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn open(&self, declared: &config::Database) -> Vec<Diagnostic> {
        if let Store::Sqlite { file, init: Some(init) } = &declared.store
            && !file.exists()
            && let Err(cause) = create(file, init.get_ref())
        {
            let message = format!("cannot make the database with this script: {cause}");
            return vec![Diagnostic::at(init, message)];
        }
        let failure = self.reading(None, |_| Ok(())).err();
        failure.map(|failure| outage(&declared.name, &cause(failure))).into_iter().collect()
    }

    fn describe(&self, statement: &Statement) -> Described {
        self.describe_together(&[statement]).remove(0)
    }

    fn describe_each(&self, statements: &[&Statement]) -> Vec<Described> {
        let groups: Vec<_> = statements.chunks(DESCRIBED_AT_ONCE).collect();
        let described = parallel::map(&groups, 1, |group| self.describe_together(group));
        described.into_iter().flatten().collect()
    }

    fn read<'a>(self: Arc<Self>, read: Read, cx: &'a Context) -> Pending<'a, Option<Rows>> {
        if read.statement.timing.is_quick()
            && let Some(found) = self.readers.try_read(&self.tracker, &read, cx)
        {
            return Box::pin(async { Ok(found) });
        }
        Box::pin(async move {
            let (thread, context) =
                (cx.within(read.statement.timing.reserve_thread()).await?, cx.clone());
            let work = move || {
                let _thread = thread;
                let run =
                    |connection: &Connection| readers::timed(connection, &read, Declared::Other);
                self.reading(Some(&context), run).map_err(|error| self.tool_error(error, &context))
            };
            cx.blocking(work).await
        })
    }

    fn explore<'a>(self: Arc<Self>, query: Query, cx: &'a Context) -> Pending<'a, Explored> {
        let context = cx.clone();
        Box::pin(cx.blocking(move || {
            let run = |connection: &Connection| {
                let result = explore::run(connection, &query, Declared::Other, Authorization::Deny);
                result.map(Ok).or_else(|error| explore::mistake(error).map(Err))
            };
            self.reading(Some(&context), run).map_err(|error| self.tool_error(error, &context))
        }))
    }

    fn writable(self: Arc<Self>) -> Option<Arc<dyn Writable>> {
        Some(self)
    }
}

impl HealthCheck for File {
    fn check_health<'a>(self: Arc<Self>, cx: &'a Context) -> Pending<'a, Health> {
        let context = cx.clone();
        Box::pin(cx.blocking(move || {
            let reached = self.reading(Some(&context), |_| Ok(Health::Reached));
            reached.map_err(|failure| unavailable(&self.name, cause(failure)))
        }))
    }
}

impl Writable for File {
    fn describe_write(&self, statement: &Statement, _: &WriteShape) -> Described {
        let described = self.using(|file| {
            let connection = writer::open(file)?;
            let prepared = connection::prepare(&connection, statement)?;
            Ok(prepared.column_names().map(str::to_owned).collect())
        });
        described.map_err(describe_failure)
    }

    fn write(self: Arc<Self>, write: Write) -> Answer<'static> {
        Box::pin(self.writing(write.cx.clone(), move |file| writer::write(file, &write)))
    }

    fn execute(self: Arc<Self>, statements: Vec<String>, cx: &Context) -> Pending<'static, u64> {
        let context = cx.clone();
        Box::pin(self.writing(cx.clone(), move |file| {
            writer::transaction(file, &context, |connection| {
                connection.execute_batch(&statements.join(";"))?;
                Ok((Ok(connection.changes()), !context.is_dry_run()))
            })
        }))
    }
}

fn cause(failure: Failure) -> String {
    match failure {
        Failure::Sqlite(error) => error_message(&error),
        Failure::Unavailable(cause) => cause,
        Failure::Changing => "its file is empty, or is being replaced".into(),
        Failure::Mismatch(suffix) => format!(
            "its {suffix} file may belong to a database that was replaced; stop the programs that \
             use it and back up its folder, then see \"Replacing a SQLite file\" in docs/tools.md"
        ),
    }
}

fn describe_failure(failure: Failure) -> DescribeError {
    match failure {
        Failure::Sqlite(error) => describe_error(&error),
        _ => DescribeError::Unavailable,
    }
}

/// Creates a database from a script. It is built in a temporary file and then moved into place, so
/// that a failed script leaves no partial database and another process never sees one.
fn create(path: &Path, script: &Path) -> Result<(), String> {
    let script = std::fs::read(script)
        .map_err(|error| format!("{}: {}", script.display(), io_error_message(&error)))?;
    let script = folder::decode(&script, encoding_rs::UTF_8)?;
    let draft = path.with_extension(format!("{}.draft", toolbooth_util::random::hex::<6>()));
    let built = connection::open(&draft, OpenFlags::default()).and_then(|connection| {
        connection.execute_batch(&script)?;
        Ok(connection.is_autocommit())
    });
    let placed = match built {
        Ok(true) => std::fs::hard_link(&draft, path)
            .or_else(|_| if path.exists() { Ok(()) } else { std::fs::rename(&draft, path) })
            .map_err(|error| error.to_string()),
        Ok(false) => Err("it begins a transaction and never commits".into()),
        Err(error) => Err(error_message(&error)),
    };
    let _ = std::fs::remove_file(&draft);
    placed
}
