//! Each command in an example's README does what it says.

use std::path::Path;

use crate::support::{Workspace, assert_has, finish};

/// Runs the lines `toolbooth ARGUMENTS # TEXT`, and expects the text in the output.
fn check(example: &str, commands: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example);
    let readme = std::fs::read_to_string(folder.join("README.md")).unwrap();
    let lines: Vec<_> = readme
        .lines()
        .filter_map(|line| line.strip_prefix("toolbooth ")?.split_once(" # "))
        .collect();
    assert_eq!(lines.len(), commands);
    let workspace = Workspace::new(&[]);
    for (command, expected) in lines {
        let arguments = words(command);
        let done = finish(workspace.command(&[]).args(arguments).current_dir(&folder));
        assert_eq!((done.code, &*done.stderr), (0, ""), "{command}");
        assert_has(done.stdout, expected);
    }
}

/// As a shell splits a line that has only single quotes.
fn words(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = line.split(|c| {
        is_quoted ^= c == '\'';
        c == ' ' && !is_quoted
    });
    words.filter(|word| !word.is_empty()).map(|word| word.replace('\'', "")).collect()
}

#[test]
fn handbook() {
    check("handbook", 13);
}
