//! Detects that a database file was replaced with `cp` or `mv`, which ignore SQLite's locks.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[cfg(unix)]
use super::side_files::check;
use toolbooth_toolkit::folder::{Node, Stamp, node};
use toolbooth_util::lock;
use toolbooth_util::text::io_error_message;

/// Remembers which file was last at a path.
pub struct FileTracker {
    path: PathBuf,
    /// The identity of that file. Each [`FileUse`] holds a clone, so the reference count shows
    /// whether the file is in use.
    current: Mutex<Option<Arc<Node>>>,
    seen: Arc<Mutex<Option<SeenLog>>>,
}

/// The write-ahead log that was last seen next to the database file.
#[cfg_attr(not(unix), allow(dead_code))]
pub struct SeenLog {
    pub header: [u8; 32],
    /// The database's identity and modification time when it was last known to match this log.
    pub database: Option<(Node, i128)>,
    /// Whether no program had the log open when first seen. If so, it may be another database's.
    pub is_abandoned: bool,
}

/// One use of the file that is at the path now.
pub struct FileUse {
    /// The path with symbolic links resolved, from which SQLite derives the names of side files.
    pub path: PathBuf,
    pub stamp: Option<Stamp>,
    node: Arc<Node>,
    seen: Arc<Mutex<Option<SeenLog>>>,
}

/// Why a file cannot be used.
pub enum Failure {
    Sqlite(rusqlite::Error),
    /// The file cannot be accessed, for the given reason.
    Unavailable(String),
    /// The file is being replaced. Nothing was changed, and a retry may succeed.
    Changing,
    /// The side file with this suffix may belong to another database.
    #[cfg_attr(not(unix), allow(dead_code))]
    Mismatch(&'static str),
}

impl FileTracker {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), current: Mutex::default(), seen: Arc::default() }
    }

    /// Returns `None` if the file is missing, or so new that a further change might go undetected.
    pub fn stamp(&self) -> Option<Stamp> {
        Stamp::of(&self.path.metadata().ok()?)
    }

    /// Starts a use of the file. Fails if the log or journal next to it belongs to a replaced file.
    pub fn begin_use(&self) -> Result<FileUse, Failure> {
        let mut current = lock(&self.current);
        // The path may hold a secret from the environment, so no message shows it.
        let unreadable = |error| Failure::Unavailable(io_error_message(&error).to_string());
        let path = self.path.canonicalize().map_err(unreadable)?;
        let metadata = path.metadata().map_err(unreadable)?;
        let is_ours = current.as_ref().is_some_and(|node| Arc::strong_count(node) > 1);
        let is_replaced = current.as_deref().is_some_and(|old| *old != node(&metadata));
        if is_ours && is_replaced && beside(&path, "-wal").exists() {
            return Err(Failure::Changing);
        }
        check(&path, is_ours && !is_replaced, &mut lock(&self.seen))?;
        current.take_if(|old| **old != node(&metadata));
        let node = current.get_or_insert_with(|| node(&metadata).into()).clone();
        Ok(FileUse { path, stamp: Stamp::of(&metadata), node, seen: self.seen.clone() })
    }
}

impl FileUse {
    /// Returns the file's current metadata. Fails if another file has replaced it.
    pub fn look(&self) -> Result<Metadata, Failure> {
        self.path.metadata().ok().filter(|now| node(now) == *self.node).ok_or(Failure::Changing)
    }

    /// Whether the file was written to since `before`, other than by a checkpoint. While one of
    /// SQLite's locks is held, only a program that ignores those locks can have done that.
    pub fn was_overwritten(&self, before: &Metadata) -> Result<bool, Failure> {
        Ok(differ(before, &self.look()?)
            && (self.log().is_none_or(|log| log.len() == 0)
                || check(&self.path, true, &mut lock(&self.seen)).is_err()))
    }

    /// Whether closing a connection must skip the checkpoint, which copies the log into the file.
    pub fn must_keep_log(&self) -> bool {
        lock(&self.seen).as_ref().is_some_and(|log| log.is_abandoned)
            && self.log().is_some_and(|log| log.len() > 0)
    }

    /// Returns the write-ahead log's metadata. In WAL mode, it exists while any connection is open.
    pub fn log(&self) -> Option<Metadata> {
        beside(&self.path, "-wal").metadata().ok()
    }

    pub fn has_journal(&self) -> bool {
        beside(&self.path, "-journal").exists()
    }
}

pub fn differ(before: &Metadata, after: &Metadata) -> bool {
    before.len() != after.len() || before.modified().ok() != after.modified().ok()
}

pub fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Checks nothing, because Windows does not let a file be replaced while SQLite has it open.
#[cfg(not(unix))]
fn check(_: &Path, _: bool, _: &mut Option<SeenLog>) -> Result<(), Failure> {
    Ok(())
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}
