//! Which files of a folder are served.

use crate::support::{Server, Workspace, docs_server};

/// Every file of a test says "badger". Only the `visible` ones may be found or read.
#[track_caller]
fn check(server: &Server, visible: &[&str], invisible: &[&str]) {
    let mut found = server.paths("badger");
    found.sort();
    assert_eq!(found, visible);
    for path in invisible {
        assert_eq!(server.read(&format!("docs://docs/{path}"))["outcome"], "NOT_FOUND", "{path}");
    }
}

fn badgers(paths: &[&str]) -> Workspace {
    Workspace::new(&paths.iter().map(|path| (*path, "badger")).collect::<Vec<_>>())
}

#[test]
fn hidden_and_ignored_files_do_not_exist() {
    let workspace = badgers(&[
        "out.md",
        "docs/a.md",
        "docs/.b.md",
        "docs/.c/c.md",
        "docs/draft.md",
        "docs/build/d.md",
        "docs/sub/e.md",
        "docs/sub/f.md",
    ]);
    // A comment in Shift_JIS, CRLF, and a rule that un-ignores a hidden file.
    workspace.write("docs/.gitignore", b"# \x8f\x9c\x8aO\r\ndraft.md\r\nbuild/\r\n!.b.md\r\n");
    workspace.write("docs/sub/.gitignore", "\u{feff}e.md");
    let outside = workspace.path("out.md").display().to_string();
    let invisible = [
        ".b.md",
        ".c/c.md",
        "draft.md",
        "build/d.md",
        "sub/e.md",
        "../out.md",
        "%2e%2e/out.md",
        &outside,
    ];
    check(&workspace.serve(&["--docs", "docs"]), &["a.md", "sub/f.md"], &invisible);
}

#[test]
fn the_enclosing_repositorys_rules_hold_and_none_from_above_it() {
    let workspace = badgers(&["repo/.git/HEAD", "repo/docs/a.md", "repo/docs/b.private.md"]);
    workspace.write("repo/.gitignore", "*.private.md");
    workspace.write(".gitignore", "a.md");
    check(&workspace.serve(&["--docs", "repo/docs"]), &["a.md"], &["b.private.md"]);
}

#[test]
fn the_repositorys_own_settings_hold() {
    let workspace = badgers(&["docs/a.md", "docs/b.md", "docs/c.md", "docs/d.md"]);
    workspace.write(".git/config", "[core]\n\tignorecase = true\n\texcludesFile = rules\n");
    for (file, rule) in
        [(".gitignore", "B.MD"), ("rules", "/docs/c.md"), (".git/info/exclude", "d.md")]
    {
        workspace.write(file, rule);
    }
    check(&workspace.serve(&["--docs", "docs"]), &["a.md"], &["b.md", "c.md", "d.md"]);
}

#[cfg(unix)]
#[test]
fn a_link_works_only_if_it_leads_to_a_visible_file() {
    let workspace = badgers(&["out/x.md", "real/a.md", "real/.env", "real/ignored.md"]);
    workspace.write("real/.gitignore", "ignored.md");
    for (link, target) in [
        ("docs", "real"),
        ("real/alias.md", "a.md"),
        ("real/escape.md", "../out/x.md"),
        ("real/dir", "../out"),
        ("real/env.md", ".env"),
        ("real/sneak.md", "ignored.md"),
        ("real/loop", "."),
        ("real/broken.md", "gone"),
    ] {
        workspace.link(link, target);
    }
    workspace.link("real/absolute.md", workspace.path("out/x.md"));
    let invisible = ["escape.md", "dir/x.md", "env.md", "sneak.md", "absolute.md", "broken.md"];
    check(&workspace.serve(&["--docs", "docs"]), &["a.md", "alias.md"], &invisible);
}

#[test]
fn include_and_exclude_narrow_a_collection() {
    let workspace = badgers(&[
        "d/a.md",
        "d/b.txt",
        "d/x/c.md",
        "d/x/old/d.md",
        "d/notes/e.txt",
        "d/x/f.tmp.md",
    ]);
    let config =
        "[docs.docs]\npath = 'd'\ninclude = ['*.md', 'notes/']\nexclude = ['old', 'x/*.tmp.md']";
    workspace.write("toolbooth.toml", config);
    check(&workspace.serve(&[]), &["a.md", "notes/e.txt", "x/c.md"], &["b.txt", "x/old/d.md"]);
}

#[test]
fn a_folder_with_no_documents_says_so() {
    let (_dir, server) = docs_server(&[("main.rs", "badger")]);
    assert_eq!(server.search("badger")["hint"], "There are no documents to search.");
    server.await_log("0 documents");
}

#[cfg(unix)]
#[test]
fn a_very_large_directory_is_listed_whole_and_by_the_same_rules() {
    let workspace = Workspace::new(&[("outside.md", "A walrus."), ("docs/z/last.md", "A walrus.")]);
    (0..8300).for_each(|number| workspace.write(&format!("docs/{number}.bin"), ""));
    workspace.write("docs/0.md", "A walrus.");
    workspace.link("docs/leaves.md", "../outside.md");
    workspace.link("docs/stays.md", "0.md");
    let mut paths = workspace.serve(&["--docs", "docs"]).paths("walrus");
    paths.sort();
    assert_eq!(paths, ["0.md", "stays.md", "z/last.md"]);
}
