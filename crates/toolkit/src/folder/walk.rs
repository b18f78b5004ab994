//! The one walk that decides which files are visible.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use toolbooth_util::name::spellings;
use toolbooth_util::parallel;

use super::git::Rules;
use super::names::{Name, names_in};
use super::stamp::identity;
use super::withholding::Directory;
use super::{Entry, Folder, FolderError, Inputs, Stamp, unreadable};

/// A whole listing has several threads look at the files, each at this many in one go.
const NAMES_AT_ONCE: usize = 1024;

#[derive(Debug, Default)]
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<Entry>,
    /// The paths that could not be read, each with the reason and how to fix it.
    pub problems: Vec<(String, String)>,
    /// The directories in which a change could alter this listing, as sorted absolute paths.
    pub directories: Vec<PathBuf>,
    /// The other paths that could alter this listing.
    pub inputs: Inputs,
}

/// Iterates over the visible files in path order, holding only the current stack of directories.
pub struct Walk<'a, F> {
    folder: &'a Folder,
    wanted: F,
    /// The directory stack. Each level has its remaining names, reversed.
    levels: Vec<(Arc<Level>, Vec<Name>)>,
    /// The listing so far, except for its files, which the iterator yields.
    listing: Listing,
}

/// A name that a walk has reached. Only [`Folder::admit`] can tell whether it is a visible file.
pub struct Candidate {
    level: Arc<Level>,
    name: String,
}

/// A visible directory.
#[derive(Clone)]
pub struct Level {
    directory: Directory,
    /// The path relative to the folder, which ends in `/` unless it is empty.
    prefix: String,
    rules: Rules,
    scopes: Vec<String>,
}

impl Listing {
    /// The text that replaces the path in a problem with the folder itself.
    pub const WHOLE_FOLDER: &str = "the whole folder";

    pub fn has_links(&self) -> bool {
        self.files.iter().any(|file| file.target.is_some())
    }

    pub fn of_error(FolderError { cause, inputs }: FolderError) -> Self {
        Self { problems: vec![(Self::WHOLE_FOLDER.into(), cause)], inputs, ..Self::default() }
    }
}

impl Level {
    pub fn root(root: &Path, inputs: &mut Inputs) -> Result<Self, String> {
        let (directory, rules) = (Directory::at(root), Rules::at_root(root, inputs)?);
        Ok(Self { directory, prefix: String::new(), rules, scopes: Vec::new() })
    }
}

impl Folder {
    /// Walks the files and directories for which `wanted` returns true. It is called with a
    /// relative path, which ends in `/` for a directory.
    pub fn walk<F: FnMut(&str) -> bool>(&self, wanted: F) -> Walk<'_, F> {
        let listing = Listing { inputs: self.inputs.clone(), ..Listing::default() };
        let mut walk = Walk { folder: self, wanted, levels: Vec::new(), listing };
        walk.push(self.top.clone());
        walk
    }

    /// Finishes the checks of a walk for one name. Several threads can share this part of the work.
    pub fn admit(&self, candidate: &Candidate) -> Option<Entry> {
        self.file_or_link(&candidate.level, &candidate.name, &mut Inputs::default())
    }

    /// Finds the visible file at a relative path, whose names may be in any Unicode form. The rules
    /// see each name as its directory lists it, so that no other spelling can bypass them.
    pub fn find(&self, path: &str) -> Option<Entry> {
        let inputs = &mut Inputs::default();
        let mut names = path.trim_start_matches("./").split('/');
        let last = names.next_back()?;
        let visible = |level: &Level, name, is_directory| {
            let mut saved = spellings(&level.directory.path, name);
            saved.retain(|name| self.is_visible(level, name, is_directory));
            saved
        };
        // There is more than one level only where a directory has a name in two forms.
        let mut levels = vec![self.top.clone()];
        for name in names {
            for level in std::mem::take(&mut levels) {
                let enter = |name: String| self.enter(&level, &name, inputs).ok().flatten();
                levels.extend(visible(&level, name, true).into_iter().filter_map(enter));
            }
        }
        levels.iter().find_map(|level| {
            visible(level, last, false)
                .iter()
                .find_map(|name| self.file_or_link(level, name, inputs))
        })
    }

    /// Returns the parent directory and file name of a relative path, if every part is visible.
    fn descend<'p>(&self, path: &'p str, inputs: &mut Inputs) -> Option<(Level, &'p str)> {
        let (mut level, mut names) = (self.top.clone(), path.split('/'));
        let last = names.next_back()?;
        for name in names {
            self.is_visible(&level, name, true).then_some(())?;
            level = self.enter(&level, name, inputs).ok()??;
        }
        self.is_visible(&level, last, false).then_some((level, last))
    }

    fn is_visible(&self, level: &Level, name: &str, is_directory: bool) -> bool {
        // On Windows a name could hold a drive or a backslash, and so lead to another machine.
        let is_plain =
            !name.is_empty() && !name.bytes().any(|it| matches!(it, b'/' | b'\\' | b':'));
        (is_plain || Path::new(name).components().eq([Component::Normal(name.as_ref())]))
            && !name.starts_with('.')
            && !self.tree.excludes_entry(&[&*level.prefix, name].concat())
            && !level.rules.ignore(&level.directory.path, name, is_directory)
    }

    /// Enters a subdirectory. Returns `None` if it is withheld or is not a directory.
    fn enter(
        &self,
        level: &Level,
        name: &str,
        inputs: &mut Inputs,
    ) -> Result<Option<Level>, String> {
        let path = level.directory.path.join(name);
        let Some(metadata) = path.symlink_metadata().ok().filter(|found| found.is_dir()) else {
            return Ok(None);
        };
        let directory = Directory { path, node: identity(&metadata) };
        let Some(more) = self.withholding.of_directory(&level.directory, &directory) else {
            return Ok(None);
        };
        let scopes = [&level.scopes[..], &more].concat();
        let prefix = format!("{}{name}/", level.prefix);
        match level.rules.enter(&directory.path, inputs) {
            Ok(rules) => Ok(Some(Level { directory, prefix, rules, scopes })),
            Err(cause) if scopes.is_empty() => {
                Err(directory.path.read_dir().map_or_else(|error| unreadable(&error), |_| cause))
            }
            // Report nothing, since callers who see the problems may lack this directory's scopes.
            Err(_) => Ok(None),
        }
    }

    /// Returns a file's entry. A symlink is served only if its target is itself a visible file.
    fn file_or_link(&self, level: &Level, name: &str, inputs: &mut Inputs) -> Option<Entry> {
        let (entry, is_link) = self.entry(level, name)?;
        self.tree.includes(Path::new(&entry.path)).then_some(())?;
        if !is_link {
            return Some(entry);
        }
        let target = level.directory.path.join(name).canonicalize().ok()?;
        let target = target.strip_prefix(&self.place.root).ok()?.to_str()?;
        let target = target.replace(std::path::MAIN_SEPARATOR, "/");
        let (level, name) = self.descend(&target, inputs)?;
        let (file, _) = self.entry(&level, name).filter(|(_, is_link)| !is_link)?;
        let scopes = [entry.scopes, file.scopes].concat().into();
        Some(Entry { path: entry.path, target: Some(target.into()), scopes, ..file })
    }

    /// Returns an entry and whether it is a symlink. Skips pipes and devices, which may never end.
    fn entry(&self, level: &Level, name: &str) -> Option<(Entry, bool)> {
        let metadata = level.directory.path.join(name).symlink_metadata().ok();
        let metadata = metadata.filter(|found| found.is_file() || found.is_symlink())?;
        let path = [&*level.prefix, name].concat();
        let more = self.withholding.of_file(&level.directory, name, path.as_ref(), &metadata)?;
        let (scopes, stamp) = ([&level.scopes[..], &more].concat().into(), Stamp::of(&metadata));
        let entry = Entry { path, target: None, bytes: metadata.len(), stamp, scopes };
        Some((entry, metadata.is_symlink()))
    }
}

impl<F: FnMut(&str) -> bool> Walk<'_, F> {
    pub fn into_listing(mut self) -> Listing
    where
        F: Send,
    {
        let (folder, mut files, mut of_links) = (self.folder, Vec::new(), Inputs::default());
        let groups = std::iter::from_fn(|| {
            let names = std::iter::from_fn(|| self.next_candidate()).take(NAMES_AT_ONCE);
            Some(names.collect::<Vec<_>>()).filter(|names| !names.is_empty())
        });
        let look = |names: Vec<Candidate>| {
            let mut inputs = Inputs::default();
            let entries =
                names.iter().filter_map(|it| folder.file_or_link(&it.level, &it.name, &mut inputs));
            (entries.collect::<Vec<_>>(), inputs)
        };
        parallel::for_each(groups, look, |(entries, inputs)| {
            files.extend(entries);
            of_links.merge(inputs);
        });
        self.listing.inputs.merge(of_links);
        self.listing.directories.sort();
        Listing { files, ..self.listing }
    }

    /// Returns the next name that may be a visible file, without looking at the file itself.
    pub fn next_candidate(&mut self) -> Option<Candidate> {
        loop {
            let (level, names) = self.levels.last_mut()?;
            let Some(Name { text: raw_name, is_directory }) = names.pop() else {
                self.levels.pop();
                continue;
            };
            let (folder, Listing { problems, inputs, .. }) = (self.folder, &mut self.listing);
            let name = raw_name.to_string_lossy();
            let path = [&*level.prefix, &*name, if is_directory { "/" } else { "" }].concat();
            if !folder.is_visible(level, &name, is_directory) || !(self.wanted)(&path) {
                continue;
            }
            if raw_name.to_str().is_none() {
                let cause = "its name is not valid Unicode; rename it";
                problems.extend(level.scopes.is_empty().then(|| (name.into(), cause.into())));
            } else if is_directory {
                match folder.enter(level, &name, inputs) {
                    Ok(entered) => entered.into_iter().for_each(|level| self.push(level)),
                    Err(cause) => {
                        // Watch the directory anyway, so that a fix is noticed.
                        self.listing.directories.push(level.directory.path.join(&*name));
                        self.listing.problems.push((path, cause));
                    }
                }
            } else {
                return Some(Candidate { level: level.clone(), name: name.into_owned() });
            }
        }
    }

    fn push(&mut self, level: Level) {
        self.listing.directories.push(level.directory.path.clone());
        match names_in(&level.directory.path) {
            Ok(names) => self.levels.push((level.into(), names)),
            Err(error) if error.kind() == io::ErrorKind::NotFound || !level.scopes.is_empty() => {}
            Err(error) => self.listing.problems.push((level.prefix, unreadable(&error))),
        }
    }
}

impl<F: FnMut(&str) -> bool> Iterator for Walk<'_, F> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        loop {
            let Candidate { level, name } = self.next_candidate()?;
            if let Some(entry) = self.folder.file_or_link(&level, &name, &mut self.listing.inputs) {
                return Some(entry);
            }
        }
    }
}
