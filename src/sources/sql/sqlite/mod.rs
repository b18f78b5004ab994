//! SQLite, and a database in a file.

mod connection;
mod errors;
mod lane;
mod readers;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rusqlite::Connection;

use super::values::Declared;
use super::{Database, Read, Statement, Trouble, Writable, Write, outage, unavailable};
use crate::config::{self, Fault, Store};
use crate::declared::Rows;
use crate::folder::{self, Node};
use crate::lock::lock;
use crate::registry::{Answer, Context, Health, Output, Pending, Probe, ToolError};
use crate::wording::file_trouble;

pub use errors::words;
pub use lane::Form;
use lane::Lane;
pub use readers::Readers;

/// Connections are kept with the file that they have open, since another may be moved into its place.
pub struct File {
    name: String,
    path: PathBuf,
    is_written: bool,
    readers: Mutex<Option<(Node, Arc<Readers>)>>,
    /// Writes queue for it in turn, holding no thread.
    writer: Arc<tokio::sync::Mutex<Option<(Node, Connection)>>>,
}

impl File {
    pub fn new(name: &str, path: &Path, is_written: bool) -> Self {
        Self {
            name: name.into(),
            path: path.into(),
            is_written,
            readers: Mutex::default(),
            writer: Arc::default(),
        }
    }

    fn node(&self) -> Result<Node, String> {
        let metadata = self
            .path
            .metadata()
            .map_err(|error| format!("{}: {}", self.path.display(), file_trouble(&error)))?;
        Ok(folder::node(&metadata))
    }

    fn readers(&self) -> Result<Arc<Readers>, String> {
        let (node, mut readers) = (self.node()?, lock(&self.readers));
        readers.take_if(|(open, _)| *open != node);
        let new =
            || (node, Readers::new(self.path.clone(), Declared::Other, self.is_written).into());
        Ok(readers.get_or_insert_with(new).1.clone())
    }

    fn reach(&self) -> Result<(), String> {
        self.readers()?
            .with(|connection| connection::refresh(connection))
            .map_err(|error| words(&error))
    }

    fn write_with(
        &self,
        kept: &mut Option<(Node, Connection)>,
        write: &Write,
    ) -> Result<Output, ToolError> {
        let node = self.node().map_err(|cause| unavailable(&self.name, cause))?;
        let failed = |error| errors::tool_error(&self.name, error, &write.cx);
        let mut connection = match kept.take().filter(|(open, _)| *open == node) {
            Some((_, connection)) => connection,
            None => writer::open(&self.path).map_err(failed)?,
        };
        let result = writer::write(&mut connection, write).map_err(failed)?;
        *kept = Some((node, connection));
        result
    }

    /// Builds it beside its place, so that neither a failed script nor a second process sees half.
    fn create(&self, script: &Path) -> Result<(), String> {
        let script = std::fs::read(script)
            .map_err(|error| format!("{}: {}", script.display(), file_trouble(&error)))?;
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
    fn open(&self, declared: &config::Database) -> Vec<Fault> {
        if let Store::Sqlite { init: Some(init), .. } = &declared.store
            && !self.path.exists()
            && let Err(cause) = self.create(init.get_ref())
        {
            return vec![Fault::at(
                init,
                format!("cannot make the database with this script: {cause}"),
            )];
        }
        self.reach().err().map(|cause| outage(&declared.name, &cause)).into_iter().collect()
    }

    fn describe(&self, statement: &Statement) -> Result<Vec<String>, Trouble> {
        self.readers().map_err(|_| Trouble::Unavailable)?.describe(statement)
    }

    fn read<'a>(self: Arc<Self>, read: Read, cx: &'a Context) -> Pending<'a, Option<Rows>> {
        if read.statement.form.is_quick()
            && let Some(found) =
                self.readers().ok().and_then(|readers| readers.read_at_once(&read, cx))
        {
            return Box::pin(async { Ok(found) });
        }
        let context = cx.clone();
        Box::pin(cx.blocking(move || {
            self.readers()
                .map_err(|cause| unavailable(&self.name, cause))?
                .read(&self.name, &read, &context)
        }))
    }

    fn writable(self: Arc<Self>) -> Option<Arc<dyn Writable>> {
        Some(self)
    }
}

impl Probe for File {
    fn probe<'a>(self: Arc<Self>, cx: &'a Context) -> Pending<'a, Health> {
        Box::pin(cx.blocking(move || {
            self.reach().map(|()| Health::Reached).map_err(|cause| unavailable(&self.name, cause))
        }))
    }
}

impl Writable for File {
    fn describe_write(&self, statement: &Statement) -> Result<Vec<String>, Trouble> {
        let described = writer::open(&self.path).and_then(|connection| {
            Ok(connection.prepare(&statement.sql)?.column_names().map(str::to_owned).collect())
        });
        described.map_err(|error| errors::trouble(&error))
    }

    fn write(self: Arc<Self>, write: Write) -> Answer<'static> {
        Box::pin(async move {
            let cx = write.cx.clone();
            let mut turn = cx.within(self.writer.clone().lock_owned()).await?;
            cx.blocking(move || self.write_with(&mut turn, &write)).await
        })
    }
}
