//! Tracks the paths that affect a listing without being in it, such as git's config files.
//!
//! They are polled with `stat` and not watched, since they may be missing along with their parent,
//! be behind a symlink, or be in a directory as busy as the user's home.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind::{FileTooLarge, NotADirectory, NotFound};
use std::io::Read;
use std::path::{Path, PathBuf};

use toolbooth_util::text::io_error_message;

use super::{Node, Stamp, live_databases, node};

const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default)]
pub struct Inputs(BTreeMap<PathBuf, State>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum State {
    Absent,
    File(Option<Stamp>),
    Other(Node),
}

impl Inputs {
    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, state)| *state == State::File(None) || *state != State::of(path))
    }

    /// Adds the paths of `other`. One that the two saw in different states counts as changed.
    pub(super) fn merge(&mut self, other: Self) {
        for (path, state) in other.0 {
            let own = self.0.entry(path).or_insert_with(|| state.clone());
            if *own != state {
                *own = State::File(None);
            }
        }
    }

    /// Records a path's state. Call this before reading the path, so that no change is missed.
    pub(super) fn note(&mut self, path: &Path) {
        self.0.entry(path.to_owned()).or_insert_with(|| State::of(path));
    }

    /// Records the state of one of git's files, and then [`read`]s it.
    pub(super) fn read(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        self.note(path);
        read(path)
    }
}

impl State {
    fn of(path: &Path) -> Self {
        match path.metadata() {
            Ok(metadata) if metadata.is_file() => Self::File(Stamp::of(&metadata)),
            Ok(metadata) => Self::Other(node(&metadata)),
            Err(_) => Self::Absent,
        }
    }
}

/// Reads one of git's files. A missing or special file, such as `/dev/null`, reads as empty.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read_all = |mut file: &File| file.read_to_end(&mut bytes);
    let result = path.metadata().and_then(|metadata| match metadata.len() {
        _ if !metadata.is_file() => Ok(0),
        ..=MAX_BYTES => live_databases::unless_database(&metadata, || File::open(path), read_all),
        _ => Err(FileTooLarge.into()),
    });
    match result {
        Err(error) if !matches!(error.kind(), NotFound | NotADirectory) => Err(format!(
            "git's {} cannot be read ({}), so what it ignores is unknown; check that file",
            name_of(path),
            io_error_message(&error)
        )),
        _ => Ok(bytes),
    }
}

/// Formats a file's name without its directory, for errors that callers are shown.
pub fn name_of(path: &Path) -> String {
    format!("`{}`", path.file_name().unwrap_or_default().display())
}
