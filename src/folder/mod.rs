//! A folder of which only the visible files exist: none hidden, git-ignored, excluded or outside it.

mod git;
mod stamp;
mod walk;
mod watch;

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use encoding_rs::Encoding;

use crate::config::Tree;
use crate::wording::{file_trouble, size};

pub use stamp::{Node, Stamp, node};
pub use walk::Listing;
pub use watch::Watch;

/// A tree at one moment. It stays on the same directory even if a link to it is swapped.
pub struct Folder {
    tree: Tree,
    place: Place,
    dir: Dir,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Relative, with `/` between its parts.
    pub path: String,
    /// Where the content is, if this is a link.
    target: Option<String>,
    pub bytes: u64,
    pub stamp: Option<Stamp>,
}

/// The directory that a path leads to.
#[derive(Debug, PartialEq, Eq)]
pub struct Place {
    root: PathBuf,
    node: Node,
}

impl Place {
    pub fn of(path: &Path) -> io::Result<Self> {
        let root = path.canonicalize()?;
        // A ConfigMap volume keeps its files behind this link, and shows only links to them.
        let data = root.join("..data").canonicalize().ok();
        let root = data.filter(|inner| is_volume_data(inner, &root)).unwrap_or(root);
        let metadata = root.read_dir().and_then(|_| root.metadata())?;
        Ok(Self { node: stamp::node(&metadata), root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }
}

fn is_volume_data(inner: &Path, root: &Path) -> bool {
    inner.parent() == Some(root)
        && inner.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".."))
}

impl Folder {
    pub fn open(tree: &Tree) -> io::Result<Self> {
        let place = Place::of(&tree.path)?;
        let dir = Dir::open_ambient_dir(&place.root, cap_std::ambient_authority())?;
        Ok(Self { tree: tree.clone(), place, dir })
    }

    pub fn into_place(self) -> Place {
        self.place
    }

    /// At most `limit` bytes of a listed file. No link can lead this outside the folder.
    pub fn read(&self, entry: &Entry, limit: u64) -> io::Result<Vec<u8>> {
        let file = self.dir.open(entry.target.as_ref().unwrap_or(&entry.path))?;
        let mut bytes = Vec::with_capacity(entry.bytes.min(limit) as usize);
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// A whole file, or the cause and cure of why it cannot be had.
    pub fn read_whole(&self, entry: &Entry, limit: u64) -> Result<Vec<u8>, String> {
        let too_large =
            || format!("it is over {}; split it, or raise limits.document_bytes", size(limit));
        if entry.bytes > limit {
            return Err(too_large());
        }
        let bytes = self.read(entry, limit + 1).map_err(|error| unreadable(&error))?;
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    }
}

fn unreadable(error: &io::Error) -> String {
    format!(
        "it cannot be read ({}); check that it is there, and its permissions",
        file_trouble(error)
    )
}

/// A file's text with `\n` for line ends, or the cause and cure of why it is not text.
pub fn decode(bytes: &[u8], encoding: &'static Encoding) -> Result<String, String> {
    Ok(decode_exactly(bytes, encoding)?.replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn decode_exactly<'a>(
    bytes: &'a [u8],
    encoding: &'static Encoding,
) -> Result<Cow<'a, str>, String> {
    let (text, used, malformed) = encoding.decode(bytes);
    if text.contains('\0') {
        return Err("it is binary, or UTF-16 with no BOM; if it is text, save it as UTF-8".into());
    }
    if malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(format!(
            "it is not valid {} (line {}); save it as UTF-8, or set `encoding`, such as \"shift_jis\"",
            used.name(),
            before.matches('\n').count() + 1
        ));
    }
    Ok(text)
}
