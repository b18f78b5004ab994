//! What real HTTP clients send, though the specification may not ask for it.

use serde_json::{Value, json};

use crate::support::{bare_server, request};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const PONG: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

#[test]
fn the_answer_is_json_unless_only_events_are_accepted() {
    let (_dir, server) = bare_server();
    for accept in
        ["application/json", "text/event-stream, application/json", "*/*", "text/html", "?"]
    {
        let response = server.post_with(&[("Accept", accept)], PING);
        assert_eq!(
            (response.header("content-type"), &*response.body),
            (Some("application/json"), PONG)
        );
    }
    assert_eq!(server.post(PING).body, PONG);
    for accept in ["text/event-stream", "application/json;q=0, text/event-stream"] {
        let response = server.post_with(&[("Accept", accept)], PING);
        assert_eq!(response.header("content-type"), Some("text/event-stream"));
        assert_eq!(response.header("x-accel-buffering"), Some("no"));
        assert_eq!(response.body, format!("event: message\ndata: {PONG}\n\n"));
    }
}

#[test]
fn any_content_type_and_a_byte_order_mark_are_served() {
    let (_dir, server) = bare_server();
    for content_type in ["application/x-www-form-urlencoded", "application/json; charset=utf-8"] {
        assert_eq!(
            server.post_with(&[("Content-Type", content_type)], format!("\u{feff}{PING}")).body,
            PONG
        );
    }
}

#[test]
fn a_trailing_slash_is_served_without_a_redirect() {
    let (_dir, server) = bare_server();
    assert_eq!(server.connect().send("POST /mcp/", &[], PING).body, PONG);
}

#[test]
fn other_methods_get_405_with_allow() {
    let (_dir, server) = bare_server();
    for line in ["GET /mcp", "GET /mcp/", "DELETE /mcp"] {
        let response = server.connect().send(line, &[("Accept", "*/*")], "");
        response.assert_error(405, -32600, "POST");
        assert_eq!(response.header("allow"), Some("GET, POST"));
    }
    server.get("/sse").assert_error(404, -32600, "POST /mcp");
}

#[test]
fn schemas_are_flat_and_names_are_portable() {
    let (_dir, server) = bare_server();
    for tool in server.post(request("tools/list", json!({}))).result()["tools"].as_array().unwrap()
    {
        let name = tool["name"].as_str().unwrap();
        assert!(name.len() <= 40 && !name.contains('.'));
        let schema = tool["inputSchema"].to_string();
        assert!(!["$ref", "$schema", "anyOf"].iter().any(|keyword| schema.contains(keyword)));
        let properties = tool["inputSchema"]["properties"].as_object().unwrap();
        let is_plain =
            |property: &Value| property["type"].is_string() && property["description"].is_string();
        assert!(properties.values().all(is_plain), "{schema}");
    }
}
