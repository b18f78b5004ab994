//! What the server gives the console. `scripts/test-console.sh` tests the page itself.

use serde_json::json;

use crate::support::{assert_has, bare_server, configured, key, param, request, sql_tool};

#[test]
fn every_file_is_served_without_a_key_and_under_the_policy() {
    let (_workspace, server) = configured(&key("k", &[]), &[]);
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/transport/http/console");
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap());
    for file in files.filter(|file| file.file_name() != "mod.rs") {
        let response = match file.file_name().to_str().unwrap() {
            "index.html" => server.get("/"),
            name => server.get(&format!("/console/{name}")),
        };
        assert_eq!(response.body, std::fs::read_to_string(file.path()).unwrap());
        let policy = response.header("content-security-policy").unwrap();
        assert_has(policy, "default-src 'none'");
        assert_has(policy, "frame-ancestors 'none'");
        assert!(!policy.contains("unsafe"));
        assert_eq!(response.header("x-content-type-options"), Some("nosniff"));
        assert_eq!(response.header("referrer-policy"), Some("no-referrer"));
    }
    assert_eq!(server.post(request("list_sources", json!({}))).status, 401);
}

#[test]
fn a_post_to_the_bare_address_is_told_where_to_go() {
    let (_workspace, server) = bare_server();
    server.connect().send("POST /", &[], "{}").assert_error(404, -32600, "POST /mcp");
}

#[test]
fn the_plain_list_tells_which_writes_ask_and_which_arguments_are_secret() {
    let pin = param("pin", "string", ", secret = true") + "writes = true";
    let config = "[databases.d]\nsqlite = 'd.db'\ninit = 'd.sql'".to_owned()
        + &sql_tool("asking", "update t set n = :pin", &pin)
        + &sql_tool("direct", "update t set n = 0", "writes = true\nconfirm = false");
    let (_workspace, server) = configured(&config, &[("d.sql", "create table t (n)")]);
    let list = server.post(request("list_tools", json!({}))).result();
    let facts = |name: &str| {
        let mut tools = list["availableTools"].as_array().unwrap().iter();
        let tool = tools.find(|tool| tool["identifier"] == name).unwrap();
        json!([tool["asks"], tool["secrets"]])
    };
    assert_eq!(facts("asking"), json!([true, ["pin"]]));
    assert_eq!(facts("direct"), json!([false, null]));
    assert_eq!(facts("server_clock"), json!([null, null]));
}
