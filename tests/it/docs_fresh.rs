//! The index follows the folder.

use std::fs;

use serde_json::json;

use crate::support::{Workspace, docs_server};

#[test]
fn added_changed_renamed_and_deleted_files_show() {
    let (workspace, server) = docs_server(&[("a.md", "badger"), ("other.md", "heron")]);
    server.await_paths("badger", &["a.md"]);
    workspace.write("docs/new/deep/b.md", "otter");
    server.await_paths("otter", &["new/deep/b.md"]);
    workspace.write("docs/new/deep/b.md", "stoat");
    server.await_paths("stoat", &["new/deep/b.md"]);
    assert!(server.paths("otter").is_empty());
    fs::rename(workspace.path("docs/new"), workspace.path("docs/old")).unwrap();
    server.await_paths("stoat", &["old/deep/b.md"]);
    workspace.write("docs/.a.md.swp", "weasel");
    fs::rename(workspace.path("docs/.a.md.swp"), workspace.path("docs/a.md")).unwrap();
    server.await_paths("weasel", &["a.md"]);
    fs::remove_file(workspace.path("docs/a.md")).unwrap();
    server.await_paths("weasel", &[]);
    assert_eq!(server.read("docs://docs/a.md")["outcome"], "NOT_FOUND");
    workspace.write("docs/.gitignore", "other.md");
    server.await_paths("heron", &[]);
}

#[test]
fn a_change_that_keeps_the_size_and_the_time_shows() {
    let (workspace, server) = docs_server(&[("a.md", "otter")]);
    server.await_paths("otter", &["a.md"]);
    let file = fs::File::options().write(true).open(workspace.path("docs/a.md")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    workspace.write("docs/a.md", "stoat");
    file.set_modified(modified).unwrap();
    server.await_paths("stoat", &["a.md"]);
}

#[test]
fn a_folder_that_goes_and_comes_back_is_followed() {
    let (workspace, server) = docs_server(&[("a.md", "badger")]);
    server.await_paths("badger", &["a.md"]);
    fs::remove_dir_all(workspace.path("docs")).unwrap();
    server.await_log("skipped the whole folder");
    server.await_paths("badger", &[]);
    workspace.write("docs/b.md", "badger");
    server.await_paths("badger", &["b.md"]);
}

#[cfg(unix)]
#[test]
fn a_swapped_checkout_is_followed_and_only_its_changes_are_indexed() {
    let workspace = Workspace::new(&[]);
    let check_out = |commit: &str, animal: &str| {
        workspace.write(&format!("git/.worktrees/{commit}/.git"), "gitdir: elsewhere");
        workspace.write(&format!("git/.worktrees/{commit}/docs/same.md"), "heron");
        workspace.write(&format!("git/.worktrees/{commit}/docs/a.md"), animal);
        workspace.link("git/current", format!(".worktrees/{commit}"));
    };
    check_out("1", "badger");
    let server = workspace.serve(&["--docs", "git/current/docs"]);
    server.await_paths("badger", &["a.md"]);
    check_out("2", "otter");
    server.await_paths("otter", &["a.md"]);
    server.await_log("(1 changed)");
    check_out("3", "stoat");
    fs::remove_dir_all(workspace.path("git/.worktrees/2")).unwrap();
    crate::support::eventually("the third shows", || {
        assert_eq!(server.paths("heron"), ["same.md"]);
        server.paths("stoat") == ["a.md"]
    });
}

#[cfg(unix)]
#[test]
fn a_config_map_volume_is_served_and_followed() {
    let workspace =
        Workspace::new(&[("docs/..2026_1/a.md", "badger"), ("docs/..2026_2/a.md", "otter")]);
    workspace.link("docs/..data", "..2026_1");
    workspace.link("docs/a.md", "..data/a.md");
    let server = workspace.serve(&["--docs", "docs"]);
    server.await_paths("badger", &["a.md"]);
    workspace.link("docs/..data", "..2026_2");
    server.await_paths("otter", &["a.md"]);
}

#[test]
fn after_many_edits_it_answers_as_a_new_index_does() {
    let page = |n: usize, round: usize| {
        format!(
            "# P{n}\n{}\n## B\notter r{round} {}",
            "badger ".repeat(n % 5 + round),
            "x ".repeat(n)
        )
    };
    let (workspace, edited) = docs_server(&[("0.md", "heron")]);
    (1..30).for_each(|n| workspace.write(&format!("docs/{n}.md"), page(n, 0)));
    for round in 1..=10 {
        (1..4).for_each(|step| {
            workspace.write(&format!("docs/{}.md", round * step % 29 + 1), page(round, round))
        });
        workspace.write("docs/0.md", format!("heron{round}"));
        edited.await_paths(&format!("heron{round}"), &["0.md"]);
    }
    let mut command = workspace.serve_command(&["--docs", "docs"]);
    let new =
        crate::support::Server::start(command.env("TOOLBOOTH_CACHE_DIR", workspace.path(".other")));
    for keyword in ["badger", "otter r3 x", "badger otter r0"] {
        let inputs = json!({"keyword": keyword, "limit": 20});
        let expected = new.call("docs_search", inputs.clone());
        assert_eq!(expected["matches"], 20);
        crate::support::eventually("both agree", || {
            edited.call("docs_search", inputs.clone()) == expected
        });
    }
}

#[test]
fn a_file_that_is_slow_to_convert_holds_up_no_other() {
    let (workspace, server) = docs_server(&[("a.md", "badger")]);
    server.await_paths("badger", &["a.md"]);
    // The parser's time grows with the square of this depth.
    workspace.write("docs/slow.html", "<div>".repeat(60_000));
    (0..5).for_each(|n| workspace.write(&format!("docs/{n}.html"), format!("<p>otter {n}")));
    fs::remove_file(workspace.path("docs/a.md")).unwrap();
    server.await_paths("badger", &[]);
    server.await_paths("otter", &["0.html", "1.html", "2.html", "3.html", "4.html"]);
    assert!(!server.log().contains("slow.html"), "{}", server.log());
}
