//! A view of a served folder. It omits files that are hidden, git-ignored, excluded, withheld, or
//! outside the folder.

mod copies;
mod credentials;
mod git;
mod inputs;
mod live_databases;
mod names;
mod pattern;
mod read;
mod stamp;
mod walk;
mod watch;
mod withholding;
mod write_watch;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use encoding_rs::Encoding;
use toolbooth_config::{Tree, Withheld};
use toolbooth_util::text::io_error_message;

use walk::Level;
use withholding::Withholding;

pub use git::web_address;
pub use inputs::Inputs;
pub use live_databases::protect_database;
pub use pattern::{is_pattern, matching_files};
pub use read::ReadError;
pub use stamp::{Node, Stamp, node};
pub use walk::{Candidate, Listing};
pub use watch::Watch;
pub use write_watch::{WriteWatch, Writing};

pub const BINARY: &str = "it is binary, or UTF-16 with no BOM; if it is text, save it as UTF-8";

/// An open `Tree`. It keeps using the same directory even if a symlink to it is changed.
pub struct Folder {
    tree: Tree,
    place: ResolvedDir,
    dir: Dir,
    top: Level,
    withholding: Withholding,
    inputs: Inputs,
}

/// The reason why a folder cannot be served at all.
pub struct FolderError {
    /// The problem and how to fix it. It contains no path, so it can be shown to a caller.
    pub cause: String,
    /// The paths to poll, since a change to one of them may fix the problem.
    pub inputs: Inputs,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// The path relative to the folder, with `/` as the separator.
    pub path: String,
    /// The relative path of the target, if this entry is a symlink.
    target: Option<Box<str>>,
    pub bytes: u64,
    pub stamp: Option<Stamp>,
    /// The extra scopes that a caller needs because the file is also in another served folder.
    pub scopes: Box<[String]>,
}

/// The directory that a path resolves to, identified by its canonical path and its inode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedDir {
    root: PathBuf,
    node: Node,
}

impl ResolvedDir {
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
    /// Opens a folder, hiding every file that any of the `configs` withholds.
    pub fn open(tree: &Tree, configs: &[&Withheld]) -> Result<Self, FolderError> {
        loop {
            let mut inputs = Inputs::default();
            inputs.note(&tree.path);
            let scoped = configs.iter().flat_map(|withheld| &withheld.scoped);
            scoped.for_each(|other| inputs.note(&other.path));
            let opened = ResolvedDir::of(&tree.path).and_then(|place| {
                Ok((Dir::open_ambient_dir(&place.root, cap_std::ambient_authority())?, place))
            });
            let opened = opened
                .map_err(|error| unreadable(&error))
                .and_then(|(dir, place)| Ok((Level::root(&place.root, &mut inputs)?, dir, place)));
            let (top, dir, place) = match opened {
                Ok(opened) => opened,
                Err(cause) => return Err(FolderError { cause, inputs }),
            };
            let withholding = Withholding::new(tree, &place.root, configs);
            // Retry if a symlink changed meanwhile, since `withholding` may be for another tree.
            if ResolvedDir::of(&tree.path).is_ok_and(|now| now == place) {
                return Ok(Self { tree: tree.clone(), place, dir, top, withholding, inputs });
            }
        }
    }

    pub fn place(&self) -> &ResolvedDir {
        &self.place
    }
}

fn unreadable(error: &io::Error) -> String {
    let cause = io_error_message(error);
    format!("it cannot be read ({cause}); check that it is there, and its permissions")
}

/// Decodes a file, with `\n` for line ends. An error says why it is not text, and how to fix that.
pub fn decode(bytes: &[u8], encoding: &'static Encoding) -> Result<String, String> {
    Ok(with_line_feeds(&decode_exactly(bytes, encoding)?).into_owned())
}

pub fn with_line_feeds(text: &str) -> Cow<'_, str> {
    let (mut fed, mut start) = (String::new(), 0);
    for at in memchr::memchr_iter(b'\r', text.as_bytes()) {
        fed.reserve(text.len() - fed.len());
        fed.push_str(&text[start..at]);
        start = at + 1;
        if !text[start..].starts_with('\n') {
            fed.push('\n');
        }
    }
    if start == 0 { text.into() } else { (fed + &text[start..]).into() }
}

pub fn decode_exactly<'a>(
    bytes: &'a [u8],
    encoding: &'static Encoding,
) -> Result<Cow<'a, str>, String> {
    let (text, used, is_malformed) = encoding.decode(bytes);
    if text.contains('\0') {
        return Err(BINARY.into());
    }
    if is_malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(malformed(used, before.matches('\n').count() + 1));
    }
    Ok(text)
}

pub fn malformed(encoding: &'static Encoding, line: usize) -> String {
    format!(
        "it is not valid {} (line {line}); save it as UTF-8, or set `encoding`, such as \"shift_jis\"",
        encoding.name()
    )
}
