//! The one walk that decides which files are visible.

use std::io;
use std::path::{Component, Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::git::Repository;
use super::{Entry, Folder, Stamp, unreadable};

#[derive(Debug, Default)]
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<Entry>,
    /// What could not be looked at, with the cause and cure.
    pub problems: Vec<(String, String)>,
    /// Where a change could alter this listing. Absolute, and sorted.
    pub directories: Vec<PathBuf>,
}

impl Listing {
    /// Stands for the path in a problem with the folder itself.
    pub const WHOLE_FOLDER: &str = "the whole folder";

    pub fn has_links(&self) -> bool {
        self.files.iter().any(|file| file.target.is_some())
    }

    pub fn of_lost_folder(error: &io::Error) -> Self {
        Self { problems: vec![(Self::WHOLE_FOLDER.into(), unreadable(error))], ..Self::default() }
    }
}

impl Folder {
    pub fn list(&self) -> Listing {
        self.list_where(|_| true)
    }

    /// The visible file at a relative path. It is looked up in a listing, so no spelling of a path
    /// can reach a file that `list` would not show.
    pub fn find(&self, path: &str) -> Option<Entry> {
        let path = path.trim_start_matches("./");
        let target = self.relative(&self.place.root.join(confined(path)?).canonicalize().ok()?)?;
        let ways = [path, &target].map(PathBuf::from);
        let listing = self.list_where(move |step| ways.iter().any(|way| way.starts_with(step)));
        listing.files.into_iter().find(|file| file.path == path)
    }

    /// Looks only at the files and directories, by relative path, that are `wanted`.
    pub fn list_where(&self, wanted: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Listing {
        let repository = Repository::around(&self.place.root);
        let directories =
            repository.iter().flat_map(|git| git.rule_directories(&self.place.root)).collect();
        let walker = self.walker(repository.as_ref(), wanted);
        let mut listing = Listing { directories, ..Listing::default() };
        let mut links = Vec::new();
        for found in walker.build() {
            let found = match found {
                Ok(found) => found,
                Err(error) => {
                    listing.problems.extend(self.problem(&error));
                    continue;
                }
            };
            match self.relative(found.path()) {
                Some(path) if found.path_is_symlink() => links.push(path),
                Some(_) if found.file_type().is_some_and(|kind| kind.is_dir()) => {
                    listing.directories.push(found.into_path())
                }
                Some(path) => listing.files.extend(regular_file(path, &found)),
                None => listing.problems.push((
                    found.file_name().to_string_lossy().into_owned(),
                    "its name is not valid Unicode; rename it".into(),
                )),
            }
        }
        listing.files.sort_by(|a, b| a.path.cmp(&b.path));
        let links: Vec<_> =
            links.into_iter().filter_map(|link| self.follow(link, &listing)).collect();
        listing.files.extend(links);
        listing.files.retain(|file| self.includes(&file.path));
        listing.files.sort_by(|a, b| a.path.cmp(&b.path));
        listing.directories.sort();
        listing
    }

    fn walker(
        &self,
        repository: Option<&Repository>,
        wanted: impl Fn(&Path) -> bool + Send + Sync + 'static,
    ) -> WalkBuilder {
        // Inside a repository, git's own rules hold. Outside, the folder's `.gitignore` files do.
        let in_repository = repository.is_some();
        let (root, exclude) = (self.place.root.clone(), self.tree.exclude.clone());
        let withheld = self.tree.withheld.clone();
        let mut walker = WalkBuilder::new(&self.place.root);
        walker.ignore(false).parents(in_repository).require_git(in_repository);
        walker.git_global(in_repository);
        if let Some(Repository { top, ignores_case, excludes }) = repository {
            walker.current_dir(top).ignore_case_insensitive(*ignores_case);
            // As for git, a file that is not there has no rules.
            excludes.iter().for_each(|file| drop(walker.add_ignore(file)));
        }
        // The library's own test for hidden files gives way to a `!.env` in `.gitignore`.
        walker.filter_entry(move |found| {
            let path = found.path().strip_prefix(&root).unwrap_or(found.path());
            wanted(path)
                && !found.file_name().as_encoded_bytes().starts_with(b".")
                && !exclude.is_match(path)
                && !withheld.iter().any(|own| is_or_copies(found.path(), own))
        });
        walker
    }

    /// A link counts only if it leads to a file that is visible under its own name.
    fn follow(&self, link: String, listing: &Listing) -> Option<Entry> {
        let target = self.relative(&self.place.root.join(&link).canonicalize().ok()?)?;
        let at = listing.files.binary_search_by(|file| file.path.cmp(&target)).ok()?;
        Some(Entry { path: link, target: Some(target), ..listing.files[at].clone() })
    }

    /// A pattern that matches a folder includes all that is in it.
    fn includes(&self, path: &str) -> bool {
        let include = &self.tree.include;
        let mut named = Path::new(path).ancestors().filter(|part| !part.as_os_str().is_empty());
        include.is_empty() || named.any(|part| include.is_match(part))
    }

    fn relative(&self, path: &Path) -> Option<String> {
        let path = path.strip_prefix(&self.place.root).ok()?.to_str()?;
        Some(path.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    fn problem(&self, error: &ignore::Error) -> Option<(String, String)> {
        let cause = error.io_error().filter(|cause| cause.kind() != io::ErrorKind::NotFound)?;
        let ignore::Error::WithPath { path, .. } = error else { return None };
        Some((format!("{}/", self.relative(path)?), unreadable(cause)))
    }
}

/// A rotated or backed-up file has more after its name, such as `.1`, `-20260102` or `~`.
fn is_or_copies(path: &Path, own: &Path) -> bool {
    let rest = path.as_os_str().as_encoded_bytes().strip_prefix(own.as_os_str().as_encoded_bytes());
    rest.is_some_and(|rest| rest.first().is_none_or(|next| b".-~".contains(next)))
}

/// Not even looking outside: on Windows, that could mean a connection to another machine.
fn confined(path: &str) -> Option<&Path> {
    Some(Path::new(path))
        .filter(|path| path.components().all(|part| matches!(part, Component::Normal(_))))
}

/// Pipes and devices are no files: reading one may never end.
fn regular_file(path: String, found: &DirEntry) -> Option<Entry> {
    let metadata = found.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some(Entry { path, target: None, bytes: metadata.len(), stamp: Stamp::of(&metadata) })
}
