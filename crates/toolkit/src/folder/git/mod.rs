//! Git's ignore rules, as `git check-ignore --no-index` applies them in a file's own directory.
//!
//! Every error here is a sentence that says which rules could not be read. The files that those
//! rules might cover are then not served.

mod config;
mod config_syntax;
mod pattern;
mod remote;
mod repository;

use std::path::{Path, is_separator};
use std::sync::Arc;

use super::Inputs;
use config::Settings;
use pattern::Pattern;
pub use remote::web_address;
use repository::Repository;

/// The ignore rules that apply in one directory.
#[derive(Clone, Default)]
pub struct Rules {
    /// A later file overrides an earlier one.
    files: Vec<Arc<RuleFile>>,
    is_in_repository: bool,
    ignores_case: bool,
}

struct RuleFile {
    /// The length of the directory prefix to strip from an absolute path before matching.
    base: usize,
    patterns: Vec<Pattern>,
}

impl Rules {
    /// Loads the rules for a served folder. Rules from its ancestors apply only in a repository.
    /// The folder itself is not matched, so it is served even if it is inside an ignored one.
    pub fn at_root(root: &Path, inputs: &mut Inputs) -> Result<Self, String> {
        let mut ancestors: Vec<_> = root.ancestors().collect();
        let mut top = 0;
        for (height, directory) in ancestors.iter().enumerate() {
            inputs.note(&directory.join(".git"));
            if let Some(repository) = Repository::at(directory, inputs)? {
                top = height;
                if repository.is_valid {
                    break;
                }
            }
        }
        ancestors.truncate(top + 1);
        ancestors.iter().rev().try_fold(Self::default(), |rules, directory| {
            inputs.note(&directory.join(".gitignore"));
            rules.enter(directory, inputs)
        })
    }

    /// Returns the rules for a subdirectory of the directory that these rules apply to.
    pub fn enter(&self, directory: &Path, inputs: &mut Inputs) -> Result<Self, String> {
        let mut rules = self.clone();
        let repository = Repository::at(directory, inputs)?;
        if let Some(repository) = repository.filter(|new| new.is_valid || !self.is_in_repository) {
            // A repository's rules end at a nested repository, but a plain folder's rules do not.
            if self.is_in_repository {
                rules.files.clear();
            }
            let Settings { excludes_file, ignores_case } = Settings::of(&repository, inputs)?;
            (rules.is_in_repository, rules.ignores_case) = (true, ignores_case);
            let excludes_file = excludes_file.map(|file| directory.join(file));
            for file in excludes_file.into_iter().chain([repository.common.join("info/exclude")]) {
                rules.add(directory, &inputs.read(&file)?, true);
            }
        }
        let file = directory.join(".gitignore");
        // Git does not follow a symlink here. We do, but skip negations so as to only hide more.
        match file.is_symlink() {
            true => rules.add(directory, &inputs.read(&file)?, false),
            false => rules.add(directory, &super::inputs::read(&file)?, true),
        }
        Ok(rules)
    }

    /// Returns whether an entry of this directory is ignored, given the directory's absolute path.
    pub fn ignore(&self, directory: &Path, name: &str, is_directory: bool) -> bool {
        if self.files.is_empty() {
            return false;
        }
        let path = with_slashes(&directory.join(name));
        let last_match = self.files.iter().rev().find_map(|file| {
            let path = &path[file.base..];
            file.patterns.iter().rfind(|it| it.matches(path, name.as_bytes(), is_directory))
        });
        last_match.is_some_and(|pattern| !pattern.is_negated)
    }

    fn add(&mut self, directory: &Path, text: &[u8], may_negate: bool) {
        let mut patterns = Pattern::parse_file(text, self.ignores_case);
        patterns.retain(|pattern| may_negate || !pattern.is_negated);
        if !patterns.is_empty() {
            let base = directory.join("").as_os_str().len();
            self.files.push(Arc::new(RuleFile { base, patterns }));
        }
    }
}

fn with_slashes(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes.map(|byte| if is_separator(char::from(*byte)) { b'/' } else { *byte }).collect()
}
