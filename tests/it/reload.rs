//! A config that changes under a running server, and how clients hear of changes.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::support::{
    Client, HANDSHAKE, STATELESS, Server, Workspace, assert_error, assert_has, bearer, configured,
    key, sql_tool,
};

const DATABASE: &str = "[databases.d]\nsqlite = 'd.db'\ninit = 'd.sql'\n";
const PROMPT: &str = "\n[prompts.p]\ndescription = 'd'\ntemplate = 't'\n";

fn listeners(workspace: &Workspace, server: &Server, uris: &[&str]) -> Vec<Client> {
    let clients = [STATELESS, HANDSHAKE].into_iter().flat_map(|revision| {
        [
            Client::http(server, "/mcp", None, revision),
            Client::socket(server, "/ws", None, revision),
            Client::stdio(&mut workspace.command(&["stdio"]), revision),
        ]
    });
    let ready = |mut client: Client| {
        // An index that is still being built has no earlier state to differ from.
        client.ask("resources/list", json!({}));
        client.listen(uris);
        client
    };
    clients.map(ready).collect()
}

#[track_caller]
fn all_hear(clients: &mut [Client], change: &str) {
    clients
        .iter_mut()
        .for_each(|client| assert_eq!(client.next()["method"], format!("notifications/{change}")));
}

#[test]
fn an_edit_takes_effect_and_drops_no_call() {
    let config = format!(
        "[docs.d]\npath = 'd'\n{DATABASE}{}",
        sql_tool("t", "select 1 as n", "returns = 'one'")
    );
    let (workspace, server) =
        configured(&config, &[("d.sql", "create table t (n)"), ("d/a.md", "walrus")]);
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                assert!(server.call("t", json!({}))["row"]["n"].is_u64());
                assert_eq!(server.paths("walrus"), ["a.md"]);
            }
        });
        workspace.reload(&server, |config| config.replace("select 1", "select 2"));
        workspace.reload(&server, |config| {
            format!("# moved down\n{}", config.replace("select 2", "select 3"))
        });
        is_over.store(true, SeqCst);
    });
    assert_eq!(server.call("t", json!({}))["row"]["n"], 3);
    assert_eq!(server.log().matches("documents ready").count(), 1, "the index is kept");
    workspace
        .reload(&server, |config| config.replace("path = 'd'", "path = 'd'\nexclude = ['a.md']"));
    assert!(server.paths("walrus").is_empty());
}

#[test]
fn a_broken_config_is_logged_and_the_old_one_serves() {
    let good = DATABASE.to_owned() + &sql_tool("t", "select 1 as n", "");
    let (workspace, server) = configured(&good, &[("d.sql", "create table t (n)")]);
    for (broken, cause) in [
        (good.replace("sql =", "sqll ="), "unknown key `sqll`"),
        (good.replace("1 as n", "m from t"), "no such column"),
    ] {
        workspace.write("toolbooth.toml", broken);
        server.await_log(cause);
        assert_eq!(server.call("t", json!({}))["rows"], json!([{"n": 1}]));
    }
    std::fs::remove_file(workspace.path("toolbooth.toml")).unwrap();
    server.await_log("cannot read the config");
    assert_eq!(server.call("t", json!({}))["count"], 1);
    assert_has(server.log(), "the old one goes on serving");
    workspace.write("toolbooth.toml", "");
    server.await_log("reloaded toolbooth.toml");
    server.try_call("t", json!({})).assert_error(400, -32602, "Unknown tool");
}

#[test]
fn every_listener_hears_of_changed_lists() {
    let (workspace, server) =
        configured(DATABASE, &[("d.sql", "create table t (n)"), ("d/a.md", "a")]);
    let mut clients = listeners(&workspace, &server, &[]);
    workspace.reload(&server, |config| config + &sql_tool("t", "select 1", ""));
    all_hear(&mut clients, "tools/list_changed");
    workspace.reload(&server, |config| config + PROMPT);
    all_hear(&mut clients, "prompts/list_changed");
    workspace.reload(&server, |config| config + "[files]\npath = 'd'");
    all_hear(&mut clients, "tools/list_changed");
    all_hear(&mut clients, "resources/list_changed");
}

#[test]
fn every_listener_hears_of_its_own_resources_and_of_new_ones() {
    for (config, uri) in
        [("[docs.d]\npath = 'd'", "docs://d/a.md"), ("[files]\npath = 'd'", "file-content://a.md")]
    {
        let (workspace, server) =
            configured(config, &[("d/a.md", "# A\none"), ("d/b.md", "# B\none")]);
        let mut clients = listeners(&workspace, &server, &[uri]);
        workspace.write("d/b.md", "# B\nanother");
        workspace.write("new", "# C");
        std::fs::rename(workspace.path("new"), workspace.path("d/c.md")).unwrap();
        all_hear(&mut clients, "resources/list_changed");
        workspace.write("new", "# A\ntwo");
        std::fs::rename(workspace.path("new"), workspace.path("d/a.md")).unwrap();
        clients.iter_mut().for_each(|client| assert_eq!(client.next()["params"]["uri"], uri));
    }
}

#[test]
fn nobody_hears_of_what_they_may_not_see() {
    let config = format!(
        "{DATABASE}[docs.hr]\npath = 'hr'\nscopes = ['hr']{}{}",
        key("ann", &["hr"]),
        key("bob", &[])
    );
    let (workspace, server) =
        configured(&config, &[("d.sql", "create table t (n)"), ("hr/a.md", "a")]);
    server.await_log("documents ready");
    let [mut ann, mut bob] =
        ["ann", "bob"].map(|name| Client::http(&server, "/mcp", Some(&bearer(name)), STATELESS));
    [&mut ann, &mut bob].into_iter().for_each(|client| client.listen(&["docs://hr/b.md"]));
    workspace.write("hr/b.md", "b");
    assert_eq!(ann.next()["method"], "notifications/resources/list_changed");
    workspace.reload(&server, |config| config + &sql_tool("t", "select 1", "scopes = ['hr']"));
    workspace.reload(&server, |config| config + PROMPT);
    assert_eq!(bob.next()["method"], "notifications/prompts/list_changed");
}

#[test]
fn removing_the_last_key_ends_its_streams_and_lets_nobody_in() {
    let (workspace, server) = configured(&key("ann", &[]), &[]);
    let ann = Some(&*bearer("ann").leak());
    let mut stateless = Client::http(&server, "/mcp", ann, STATELESS);
    let mut others = [
        Client::http(&server, "/mcp", ann, HANDSHAKE),
        Client::socket(&server, "/ws", ann, HANDSHAKE),
    ];
    others.iter_mut().chain([&mut stateless]).for_each(|client| client.listen(&[]));
    workspace.reload(&server, |_| String::new());
    assert_error(&stateless.next(), -32600, "no longer valid");
    others.iter_mut().for_each(|client| assert!(client.next().is_null()));
    assert_eq!(server.call_as("ann", json!(["server_clock"])).status, 401);
    assert_eq!(server.try_call("server_clock", json!({})).status, 401);
}
