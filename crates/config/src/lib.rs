//! Reads the config file, and validates it into the types that are defined here.

mod access;
mod cell_range;
mod check;
mod declarations;
mod diagnostic;
mod file;
mod inputs;
mod parse;
mod process;
mod redact;
#[cfg(test)]
mod schema;
mod sources;
mod spanned;
mod sql;
mod vars;
mod withheld;

use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::GlobSet;
use toolbooth_util::name::composed;

pub use access::{Audit, Key, OAuth};
pub use cell_range::{CellRange, column_letters};
pub use check::{PORTABLE_NAME, host, key_name, origin, scope};
#[doc(hidden)]
pub use check::{folder, from_text};
pub use declarations::{
    ColumnType, DateOrder, DecimalMark, Example, Explore, HeaderRow, Json, Paging, Param,
    ParamType, Params, Prompt, Returns, Short, Tool, in_file_order,
};
pub use diagnostic::{Diagnostic, Error, Report, Severity};

#[doc(hidden)]
pub use inputs::{Contents, Inputs};
pub use ipnet::IpNet;
pub use process::{default_cache_dir, secret_variable, this_program};
pub use sources::{
    Api, ClientCredentials, DataFormat, Database, Embeddings, Secret, Store, Table, TlsFiles,
};
pub use spanned::{Spanned, Text};
pub use sql::Sql;
#[doc(hidden)]
pub use withheld::Withheld;

/// The file that is read when none is named.
pub const DEFAULT_FILE: &str = "toolbooth.toml";
/// The name of the collection that holds the product's own manual.
pub const MANUAL: &str = "manual";

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The path of the config file, if one was read.
    pub file: Option<PathBuf>,
    /// The files that it includes, and those of its secrets.
    pub other_files: Vec<PathBuf>,
    pub server: Server,
    pub docs: Vec<Collection>,
    /// Whether to serve the manual: `server.manual` is on, or nothing was configured at all.
    pub serves_manual: bool,
    /// The server that lets `docs_search` search by meaning too.
    pub embeddings: Option<Embeddings>,
    pub files: Option<Tree>,
    pub databases: Vec<Database>,
    pub apis: Vec<Api>,
    pub tools: Vec<(Text, Tool)>,
    pub prompts: Vec<(Text, Prompt)>,
    pub toolsets: Vec<(Text, Vec<Text>)>,
    /// The names of all tools and prompts in the file, including invalid ones.
    pub declared: Vec<String>,
    pub keys: Vec<Key>,
    pub oauth: Option<Spanned<OAuth>>,
    pub audit: Option<Audit>,
    /// The name of the database in which replicas record used confirmations.
    pub confirmations: Option<Text>,
    pub limits: Limits,
    /// Whether to leave out every tool that writes.
    pub read_only: bool,
    /// The file's diagnostics. An entry that could not be read is missing from the fields above.
    pub report: Report,
    /// The folder for saved indexes and loaded data files. With `None`, no index is saved.
    pub cache_dir: Option<PathBuf>,
    /// Whether even large data files are loaded before the tools' SQL is checked against them.
    #[doc(hidden)]
    pub waits_for_data_files: bool,
    /// A toolbooth binary that converts documents in a process of its own.
    pub converter: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Server {
    pub instructions: Option<String>,
    pub listen: Option<String>,
    pub workers: Option<usize>,
    pub drain: Option<Duration>,
    pub allowed_origins: Vec<String>,
    pub allowed_hosts: Vec<String>,
    /// The files of the certificate and of its key, if the server speaks HTTPS.
    pub tls: Option<Spanned<[PathBuf; 2]>>,
    /// The proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// Whether a server without keys may listen on any address. Its callers have no scopes.
    pub no_auth: bool,
}

#[derive(Clone, Debug)]
pub struct Collection {
    pub name: String,
    pub description: Option<String>,
    /// The template of the links to its pages.
    pub url: Option<String>,
    pub tree: Tree,
}

/// A folder, with the patterns that select which of its files are served.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The absolute path. Symlinks are not resolved, since their targets may change.
    pub path: PathBuf,
    /// The files to serve. An empty set includes every file.
    pub include: GlobSet,
    pub exclude: GlobSet,
    /// The source patterns of `include` and `exclude`.
    pub patterns: [Vec<String>; 2],
    /// A caller needs all of these scopes to read these files.
    pub scopes: Vec<String>,
    pub encoding: &'static encoding_rs::Encoding,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    pub batch_size: usize,
    pub result_bytes: usize,
    pub resource_bytes: usize,
    pub reply_bytes: usize,
    pub call_time: Duration,
    pub document_bytes: u64,
    pub confirm_time: Duration,
    pub streams: usize,
    pub calls_at_once: usize,
    /// The rate limit for each authenticated caller.
    pub calls_per_second: Option<f64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 1 << 20,
            batch_size: 100,
            result_bytes: 32 << 10,
            resource_bytes: 4 << 20,
            reply_bytes: 4 << 20,
            call_time: Duration::from_secs(30),
            document_bytes: 20 << 20,
            confirm_time: Duration::from_secs(300),
            streams: 1000,
            calls_at_once: 128,
            calls_per_second: None,
        }
    }
}

impl Config {
    /// Reads the named file, or the default one if it exists, and adds a collection per folder.
    /// Errors inside the file do not fail this call. They are collected in `report`.
    pub fn load(file: Option<&Path>, folders: &[PathBuf]) -> Result<Self, Error> {
        let file = file.or(Some(Path::new(DEFAULT_FILE)).filter(|file| file.exists()));
        let mut config = match file {
            Some(file) => Self { file: Some(file.to_owned()), ..check::read(file)? },
            None => Self { serves_manual: folders.is_empty(), ..Self::default() },
        };
        for folder in folders {
            config.add_folder(folder)?;
        }
        Ok(config)
    }

    /// Returns whether the config identifies individual callers, by named keys or OAuth.
    pub fn has_callers(&self) -> bool {
        !self.keys.is_empty() || self.oauth.is_some()
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let path = check::folder(folder).map_err(|cause| Error::new(format!("--docs: {cause}")))?;
        if self.docs.iter().any(|collection| collection.tree.path == path) {
            return Ok(());
        }
        let name = path.file_name().map(PathBuf::from);
        let name = name.or_else(|| Some(path.canonicalize().ok()?.file_name()?.into()));
        let stem = name.map_or("docs".into(), |name| {
            composed(&name.to_string_lossy()).replace(|c| !check::fits_a_name(c), "-")
        });
        let mut name = stem.clone();
        for number in 2.. {
            let is_manual = self.serves_manual && name == MANUAL;
            if !is_manual && self.docs.iter().all(|collection| collection.name != name) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        self.docs.push(Collection { name, description: None, url: None, tree: Tree::whole(path) });
        Ok(())
    }
}

impl Tree {
    pub fn whole(path: PathBuf) -> Self {
        let (include, exclude) = (GlobSet::empty(), GlobSet::empty());
        let (patterns, scopes) = Default::default();
        Self { path, include, exclude, patterns, scopes, encoding: encoding_rs::UTF_8 }
    }

    /// Returns whether `include` admits a relative path. A folder's pattern covers all its files.
    #[doc(hidden)]
    pub fn includes(&self, path: &Path) -> bool {
        self.include.is_empty() || matches_part(&self.include, path)
    }

    /// Returns whether `exclude` matches a relative path or any folder above it.
    #[doc(hidden)]
    pub fn excludes(&self, path: &Path) -> bool {
        matches_part(&self.exclude, path)
    }

    /// Returns whether `exclude` matches a relative path itself, for a walk that checks each part.
    #[doc(hidden)]
    pub fn excludes_entry(&self, path: &str) -> bool {
        self.exclude.is_match(&*composed(path))
    }
}

/// The patterns are in NFC, so the path is put in that form too, however its names were saved.
fn matches_part(patterns: &GlobSet, path: &Path) -> bool {
    let path = path.to_string_lossy();
    let path = composed(&path);
    let mut parts = Path::new(&*path).ancestors();
    parts.any(|part| !part.as_os_str().is_empty() && patterns.is_match(part))
}
