//! Lists the names in one directory.

use std::ffi::OsString;
use std::fs::DirEntry;
use std::io;
use std::path::Path;

pub struct Name {
    pub text: OsString,
    pub is_directory: bool,
}

/// Lists a directory in reverse order, so that a walk can pop names from the end. A directory
/// sorts as if it ended in `/`, which puts whole paths in order.
pub fn names_in(directory: &Path) -> io::Result<Vec<Name>> {
    let name = |entry: DirEntry| Name {
        text: entry.file_name(),
        is_directory: entry.file_type().is_ok_and(|kind| kind.is_dir()),
    };
    let mut names = directory.read_dir()?.map(|it| it.map(name)).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable_by(|a, b| match a.is_directory || b.is_directory {
        true => b.key().cmp(a.key()),
        false => b.text.as_encoded_bytes().cmp(a.text.as_encoded_bytes()),
    });
    Ok(names)
}

impl Name {
    fn key(&self) -> impl Iterator<Item = &u8> {
        self.text.as_encoded_bytes().iter().chain(self.is_directory.then_some(&b'/'))
    }
}
