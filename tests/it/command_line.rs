//! `toolbooth call`, and exit statuses.

use serde_json::Value;

use crate::support::{Workspace, assert_has, bare_server, finish};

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
fn wrong_usage_exits_2_with_the_cause() {
    let workspace = Workspace::new(&[("a.md", "text")]);
    for (arguments, cause) in [
        (&["call", "server_clok"][..], "did you mean `server_clock`?"),
        (&["call", "server_clock", "timezon=UTC"], "did you mean `timezone`?"),
        (&["call", "findOrder"], "no toolbooth.toml in this folder"),
        (&["serv"], "similar subcommand"),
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

#[test]
fn help_has_examples_and_the_start_says_what_is_served() {
    let workspace = crate::examples::copy_of("orders");
    for command in ["serve", "stdio", "call", "check", "schema", "completions", "help"] {
        let arguments = if command == "help" { &["--help"][..] } else { &[command, "--help"] };
        assert_has(workspace.run(arguments).stdout, "Example");
    }
    assert_eq!(
        workspace.run(&["--version"]).stdout,
        concat!("toolbooth ", env!("CARGO_PKG_VERSION"), "\n")
    );
    assert_has(workspace.serve(&[]).log(), "serving 3 tools (1 writing) from toolbooth.toml");
    let schema: Value = serde_json::from_str(&workspace.run(&["schema"]).stdout).unwrap();
    assert!(schema["properties"]["tools"]["additionalProperties"]["properties"]["sql"].is_object());
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_a_flag() {
    let script = Workspace::new(&[]).run(&["completions", "bash"]).stdout
        + "COMP_WORDS=(toolbooth serve --li) COMP_CWORD=2; _toolbooth toolbooth --li serve; echo $COMPREPLY";
    assert_eq!(
        finish(std::process::Command::new("bash").args(["-c", &script])).stdout,
        "--listen\n"
    );
}

#[test]
fn colour_yields_to_no_color() {
    let workspace = Workspace::new(&[]);
    let help = |no_color| {
        finish(workspace.command(&["--help"]).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color))
            .stdout
    };
    assert_eq!(["", "1"].map(|no_color| help(no_color).contains('\u{1b}')), [true, false]);
}

#[test]
fn a_reader_that_has_gone_changes_no_exit_status() {
    let workspace = Workspace::new(&[]);
    for (arguments, code) in [
        (&["--help"][..], 0),
        (&["schema"], 0),
        (&["completions", "zsh"], 0),
        (&["key", "new", "a"], 0),
        (&["check"], 0),
        (&["call", "server_clock"], 0),
        (&["call", "absent"], 2),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let status = workspace
            .command(arguments)
            .stdout(closed.try_clone().unwrap())
            .stderr(closed)
            .status();
        assert_eq!(status.unwrap().code(), Some(code), "{arguments:?}");
    }
}
