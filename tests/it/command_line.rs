//! `toolbooth call`, and exit statuses.

use serde_json::Value;

use crate::support::{Workspace, assert_has, bare_server};

#[test]
fn with_nothing_configured_a_call_searches_the_manual() {
    let done = Workspace::new(&[]).run(&[
        "call",
        "docs_search",
        "keyword=which origins are allowed?",
        "limit=2",
    ]);
    assert_eq!((done.code, &*done.stderr), (0, ""));
    let result: Value = serde_json::from_str(&done.stdout).unwrap();
    assert_eq!(result["matches"], 2);
    assert_has(&result["hits"], "docs://manual/security.md#");
}

#[test]
fn every_page_of_the_manual_is_compiled_in() {
    let (_dir, server) = bare_server();
    for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap() {
        let uri = format!("docs://manual/{}", page.unwrap().file_name().display());
        assert_eq!(server.read(&uri)["outcome"], "FOUND", "{uri}");
    }
}

#[test]
fn wrong_usage_exits_2_with_the_cause() {
    let workspace = Workspace::new(&[("a.md", "text")]);
    for (arguments, cause) in [
        (&["call", "server_clok"][..], "did you mean `server_clock`?"),
        (&["call", "docs_search", "words"], "NAME=VALUE"),
        (&["call", "docs_search", "keyword=a", "keyword=b"], "given twice"),
        (&["call", "docs_search", "keyword="], "blank"),
        (&["serve", "--docs", "absent"], "the folder absent does not exist"),
        (&["stdio", "--docs", "a.md"], "a.md is a file"),
        (&["stdio", "--config", "absent.toml"], "absent.toml"),
        (&["serve", "--listen", "8080"], "127.0.0.1:8080"),
        (&["serve", "--workers", "0"], "--workers"),
    ] {
        let done = workspace.run(arguments);
        assert_eq!(done.code, 2, "{arguments:?}");
        assert_has(done.stderr, cause);
    }
}

#[test]
fn a_port_in_use_exits_1() {
    let (workspace, server) = bare_server();
    let done = workspace.run(&["serve", "--listen", &server.address]);
    assert_eq!(done.code, 1);
    assert_has(done.stderr, &format!("cannot listen on {}", server.address));
}

#[test]
fn the_readme_shows_the_real_answer() {
    let (_, example) =
        include_str!("../../README.md").split_once("localhost:8080/mcp -d '").unwrap();
    let (request, rest) = example.split_once("'\n").unwrap();
    let (_dir, server) = bare_server();
    assert_eq!(server.post(request).body, rest.lines().next().unwrap());
}
