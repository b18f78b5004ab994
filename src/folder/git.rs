//! The git repository that a folder is in, as far as it bears on what is ignored.

use std::path::{Path, PathBuf};

pub struct Repository {
    pub top: PathBuf,
    /// `core.ignoreCase`, which git sets by itself on macOS and Windows.
    pub ignores_case: bool,
    /// `core.excludesFile`, if the repository sets its own.
    pub excludes: Option<PathBuf>,
}

impl Repository {
    pub fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|directory| directory.join(".git").exists())?;
        let config = std::fs::read(top.join(".git/config")).unwrap_or_default();
        let config = String::from_utf8_lossy(&config);
        let setting = |name: &str| {
            let mut settings = config.lines().rev().filter_map(|line| line.split_once('='));
            settings
                .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))
                .map(|(_, value)| value.trim().trim_matches('"'))
        };
        let in_home = |path: &str| Some(std::env::home_dir()?.join(path.strip_prefix("~/")?));
        Some(Self {
            top: top.to_owned(),
            ignores_case: setting("ignoreCase")
                .is_some_and(|value| value.eq_ignore_ascii_case("true")),
            excludes: setting("excludesFile")
                .map(|path| in_home(path).unwrap_or_else(|| top.join(path))),
        })
    }

    /// The directories outside `folder` that can hold rules for it.
    pub fn rule_directories(&self, folder: &Path) -> Vec<PathBuf> {
        let above =
            folder.ancestors().skip(1).take_while(|directory| directory.starts_with(&self.top));
        above.map(Path::to_owned).chain([self.top.join(".git/info")]).collect()
    }
}
