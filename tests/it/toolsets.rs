//! Prompts and toolsets.

use serde_json::json;

use crate::support::{
    Pipe, Server, Workspace, assert_error, assert_has, column, configured, request,
};

fn serve() -> (Workspace, Server) {
    let config = r#"
        [docs.d]
        path = "d"
        [prompts.triage]
        description = "Triage."
        params.ticket = { description = "The text" }
        params.team = { description = "For whom", optional = true }
        template = "{% if team %}For {{ team }}: {% endif %}{{ ticket }}{{ team }}"
        [toolsets]
        time = ["server_clock"]
        desk = ["docs_read", "triage"]"#;
    configured(config, &[("d/a.md", "badger")])
}

#[test]
fn a_prompt_is_listed_and_filled_in() {
    let (_dir, server) = serve();
    let arguments = json!([{"name": "ticket", "description": "The text", "required": true}, {"name": "team", "description": "For whom", "required": false}]);
    assert_eq!(
        server.stateless("prompts/list", json!({})).result()["prompts"],
        json!([{"name": "triage", "description": "Triage.", "arguments": arguments}])
    );
    let get = |name, arguments| {
        server.stateless("prompts/get", json!({"name": name, "arguments": arguments}))
    };
    for (arguments, text) in [
        (json!({"ticket": "<{{ team }}>"}), "<{{ team }}>"),
        (json!({"ticket": "x", "team": "ops"}), "For ops: xops"),
    ] {
        assert_eq!(
            get("triage", arguments).result()["messages"],
            json!([{"role": "user", "content": {"type": "text", "text": text}}])
        );
    }
    get("triage", json!({})).assert_error(200, -32602, "`ticket` is missing");
    get("triag", json!({})).assert_error(200, -32602, "did you mean `triage`?");
}

#[test]
fn nothing_outside_a_toolset_can_be_seen_or_used_through_it() {
    let (_dir, server) = serve();
    let ask = |set: &str, method, params| {
        server.connect().send(&format!("POST /mcp/{set}"), &[], request(method, params).to_string())
    };
    assert_eq!(
        column(&ask("time", "tools/list", json!({})).result()["tools"], "name"),
        ["server_clock"]
    );
    assert_eq!(
        column(&ask("desk/", "list_tools", json!({})).result()["availableTools"], "identifier"),
        ["docs_read"]
    );
    let uri = json!({"uri": "docs://d/a.md"});
    for (method, params) in [
        ("call_tool", json!(["docs_read", uri])),
        ("tools/call", json!({"name": "docs_read", "arguments": uri})),
        ("resources/read", uri.clone()),
        ("prompts/get", json!({"name": "triage", "arguments": {"ticket": "badger"}})),
    ] {
        assert_has(ask("desk", method, params.clone()).result(), "badger");
        assert!(ask("time", method, params).json()["error"].is_object(), "{method}");
    }
    assert_eq!(ask("time", "resources/list", json!({})).result()["resources"], json!([]));
    ask("tim", "ping", json!({})).assert_error(404, -32600, "did you mean `time`?");
}

#[test]
fn stdio_serves_one_toolset() {
    let (workspace, _) = serve();
    let mut pipe = Pipe::start(&mut workspace.command(&["stdio", "--toolset", "desk"]));
    assert_error(&pipe.ask(request("call_tool", json!(["server_clock"]))), -32602, "Unknown tool");
    assert_eq!(workspace.run(&["stdio", "--toolset", "other"]).code, 2);
}
