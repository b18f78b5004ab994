//! Decides which files of a folder the config withholds, for the current state of the file system.
//!
//! Files and directories are recognised by path and also by device and inode, so that neither a
//! link nor a second mount can bypass the check. Nothing here opens a file.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use toolbooth_config::{Tree, Withheld};
use toolbooth_util::name::{composed, folded};

use super::stamp::{identity, is_hard_linked};
use super::{Node, ResolvedDir, copies, credentials, pattern};

/// The longest chain of symlinks to follow, which is also Linux's limit.
const MAX_LINKS: usize = 40;

/// The scopes that a caller needs besides those of the folder, or `None` if nobody has access.
pub type Access = Option<Vec<String>>;

#[derive(Default)]
pub struct Withholding {
    /// The config's own files, each as a directory and a name in lower case.
    own_files: Vec<(Directory, String)>,
    own_nodes: Vec<Node>,
    audit_names: Vec<String>,
    caches: Vec<Directory>,
    scoped: Vec<ScopedFolder>,
    /// The access to each hard-linked file. It takes a walk, so it is computed on first use.
    hard_links: OnceLock<HashMap<Node, Access>>,
}

#[derive(Clone)]
pub struct Directory {
    pub path: PathBuf,
    pub node: Option<Node>,
}

struct ScopedFolder {
    tree: Tree,
    root: Directory,
    /// The path from `root` to the served folder, if that is `root` or inside it. Then `include`
    /// and `exclude` select the files that need the scopes. Otherwise all files under `root` do.
    subpath: Option<PathBuf>,
}

impl Withholding {
    /// `root` is the resolved path of `tree`. There are several `configs` during a reload.
    pub fn new(tree: &Tree, root: &Path, configs: &[&Withheld]) -> Self {
        let mut all = Self::default();
        for withheld in configs {
            // A pattern stands for itself, so that it covers new files, and for those it matches now.
            let patterns = withheld.files.iter().filter(|file| pattern::is_pattern(file));
            let matched = patterns.flat_map(|file| pattern::matching_files(file)).flatten();
            let files: Vec<_> = withheld.files.iter().cloned().chain(matched).collect();
            all.own_files.extend(files.iter().flat_map(|file| names_of(file)));
            let existing = files.iter().filter_map(|file| file.metadata().ok());
            all.own_nodes.extend(existing.filter_map(|metadata| identity(&metadata)));
            let audit_names = withheld.audit.iter().flat_map(|file| names_of(file));
            all.audit_names.extend(audit_names.map(|(_, name)| name));
            all.caches.extend(withheld.cache.as_deref().map(Directory::at));
            let scoped = withheld.scoped.iter().map(|other| ScopedFolder::new(other, root));
            let is_collection = withheld.is_from_collection;
            all.scoped.extend(scoped.filter(|other| !(is_collection && other.yields_to(tree))));
        }
        all
    }

    /// Returns the scopes that a directory needs in addition to those of its parent.
    pub fn of_directory(&self, parent: &Directory, directory: &Directory) -> Access {
        let name = lower_name(&directory.path);
        let is_own =
            |(place, own): &(Directory, String)| place.is(parent) && copies::extends(&name, own);
        if self.own_files.iter().any(is_own) || self.caches.iter().any(|cache| cache.is(directory))
        {
            return None;
        }
        let scoped = self.scoped.iter().filter(|other| other.root.looks_like(directory));
        Some(scoped.flat_map(|other| other.tree.scopes.clone()).collect())
    }

    /// Returns the scopes that a file needs besides its directory's. `path` is folder-relative.
    pub fn of_file(
        &self,
        parent: &Directory,
        name: &str,
        path: &Path,
        metadata: &Metadata,
    ) -> Access {
        let name = folded(name);
        let is_audit_archive = copies::is_archive(&name)
            && self.audit_names.iter().any(|audit| copies::is_copy(&name, audit));
        let is_own = self.is_own(parent, &name)
            || identity(metadata).is_some_and(|node| self.own_nodes.contains(&node));
        if is_own || is_audit_archive || credentials::is_named_as_one(&name) {
            return None;
        }
        let mut scopes = Vec::new();
        if let Some(node) = identity(metadata).filter(|_| is_hard_linked(metadata)) {
            let hard_links = self.hard_links.get_or_init(|| self.find_hard_links());
            scopes = hard_links.get(&node).cloned().unwrap_or(Some(scopes))?;
        }
        for other in &self.scoped {
            if other.subpath.as_ref().is_some_and(|subpath| other.has(&subpath.join(path))) {
                scopes.extend_from_slice(&other.tree.scopes);
            }
        }
        Some(scopes)
    }

    fn is_own(&self, parent: &Directory, name: &str) -> bool {
        let is_copy = |(place, own): &(Directory, String)| {
            place.is(parent) && (copies::is_copy(name, own) || pattern::matches(own, name))
        };
        self.caches.iter().any(|cache| cache.is(parent)) || self.own_files.iter().any(is_copy)
    }

    fn find_hard_links(&self) -> HashMap<Node, Access> {
        let mut found = HashMap::new();
        for other in &self.scoped {
            for (path, node) in hard_links_in(&other.root.path, true) {
                let path = path.strip_prefix(&other.root.path).unwrap_or(&path);
                if (other.subpath.is_none() || other.has(path))
                    && let Some(scopes) = found.entry(node).or_insert(Some(Vec::new()))
                {
                    scopes.extend_from_slice(&other.tree.scopes);
                }
            }
        }
        for place in self.own_files.iter().map(|(place, _)| place).chain(&self.caches) {
            let links = hard_links_in(&place.path, false).into_iter();
            let own = links.filter(|(path, _)| self.is_own(place, &lower_name(path)));
            found.extend(own.map(|(_, node)| (node, None)));
        }
        found
    }
}

impl ScopedFolder {
    fn new(tree: &Tree, our_root: &Path) -> Self {
        let root = ResolvedDir::of(&tree.path).map_or(tree.path.clone(), |place| place.root);
        let root = Directory::at(&root);
        let same = our_root.ancestors().find(|above| Directory::at(above).is(&root));
        let subpath = same.and_then(|above| our_root.strip_prefix(above).ok()).map(Path::to_owned);
        Self { tree: tree.clone(), root, subpath }
    }

    fn has(&self, path: &Path) -> bool {
        self.tree.includes(path) && !self.tree.excludes(path)
    }

    /// Returns whether a collection's scopes replace this folder's. They do for a subfolder, and
    /// for the same folder if the collection adds a scope, unless only this one has `include`.
    fn yields_to(&self, collection: &Tree) -> bool {
        let has_own_scope = collection.scopes.iter().any(|scope| !self.tree.scopes.contains(scope));
        let is_wider = collection.include.is_empty() && !self.tree.include.is_empty();
        let Some(subpath) = &self.subpath else { return false };
        subpath != Path::new("") || has_own_scope && !is_wider
    }
}

impl Directory {
    pub fn at(path: &Path) -> Self {
        let node = path.metadata().ok().as_ref().and_then(identity);
        Self { path: path.canonicalize().unwrap_or_else(|_| path.components().collect()), node }
    }

    /// This is asked for each file. Both paths are normalised, so their bytes can be compared.
    fn is(&self, other: &Self) -> bool {
        self.path.as_os_str() == other.path.as_os_str()
            || self.node.is_some() && self.node == other.node
    }

    /// Also counts a directory whose path differs only in its Unicode form. A copy from macOS can
    /// leave such a twin, and nobody who reads the config can tell which of the two it names.
    fn looks_like(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|directory| directory.path.to_string_lossy());
        self.is(other) || composed(&ours) == composed(&theirs)
    }
}

/// Returns the directory and name of a file and of each symlink target, even a dangling one.
fn names_of(file: &Path) -> Vec<(Directory, String)> {
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let places = std::iter::successors(Some(file.to_owned()), next).take(MAX_LINKS);
    places.filter_map(|path| Some((Directory::at(path.parent()?), lower_name(&path)))).collect()
}

/// Returns a file's name in lowercase and NFC, because some file systems ignore case and form.
fn lower_name(path: &Path) -> String {
    folded(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn hard_links_in(directory: &Path, is_recursive: bool) -> Vec<(PathBuf, Node)> {
    let (mut found, mut directories) = (Vec::new(), vec![directory.to_owned()]);
    while let Some(directory) = directories.pop() {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            if metadata.is_dir() {
                directories
                    .extend((is_recursive && entry.file_name() != ".git").then(|| entry.path()));
            } else if is_hard_linked(&metadata) {
                found.extend(identity(&metadata).map(|node| (entry.path(), node)));
            }
        }
    }
    found
}
