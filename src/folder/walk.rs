//! The one walk that decides which files are visible.

use std::path::Path;

use ignore::{DirEntry, WalkBuilder};

use super::{Entry, Folder, unreadable};

#[derive(Debug, Default)]
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<Entry>,
    /// What could not be looked at, with the cause and cure.
    pub problems: Vec<(String, String)>,
}

impl Folder {
    pub fn list(&self) -> Listing {
        let mut listing = Listing::default();
        let mut links = Vec::new();
        for found in self.walker().build() {
            let found = match found {
                Ok(found) => found,
                Err(error) => {
                    listing.problems.extend(self.problem(&error));
                    continue;
                }
            };
            match self.relative(found.path()) {
                Some(path) if found.path_is_symlink() => links.push(path),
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
        listing
    }

    fn walker(&self) -> WalkBuilder {
        // Inside a repository, git's own rules hold. Outside, the folder's `.gitignore` files do.
        let in_repository = self.root.ancestors().any(|dir| dir.join(".git").exists());
        let (root, exclude) = (self.root.clone(), self.tree.exclude.clone());
        let mut walker = WalkBuilder::new(&self.root);
        walker.ignore(false).parents(in_repository).require_git(in_repository);
        walker.git_global(in_repository).current_dir(&self.root);
        // The library's own test for hidden files gives way to a `!.env` in `.gitignore`.
        walker.filter_entry(move |found| {
            let path = found.path().strip_prefix(&root).unwrap_or(found.path());
            !found.file_name().as_encoded_bytes().starts_with(b".") && !exclude.is_match(path)
        });
        walker
    }

    /// A link counts only if it leads to a file that is visible under its own name.
    fn follow(&self, link: String, listing: &Listing) -> Option<Entry> {
        let target = self.relative(&self.root.join(&link).canonicalize().ok()?)?;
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
        let path = path.strip_prefix(&self.root).ok()?.to_str()?;
        Some(path.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    fn problem(&self, error: &ignore::Error) -> Option<(String, String)> {
        let cause =
            error.io_error().filter(|cause| cause.kind() != std::io::ErrorKind::NotFound)?;
        let ignore::Error::WithPath { path, .. } = error else { return None };
        Some((format!("{}/", self.relative(path)?), unreadable(cause)))
    }
}

/// Pipes and devices are no files: reading one may never end.
fn regular_file(path: String, found: &DirEntry) -> Option<Entry> {
    let metadata = found.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some(Entry { path, target: None, bytes: metadata.len() })
}
