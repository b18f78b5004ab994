//! MCP over HTTP, revision by revision.

use serde_json::{Value, json};

use crate::support::{Workspace, bare_server, initialize, request, stateless};

const VERSION: &str = "MCP-Protocol-Version";

fn clock() -> Value {
    json!({"name": "server_clock", "arguments": {"timezone": "Asia/Tokyo"}})
}

#[test]
fn each_handshake_revision_gets_its_own_shapes_on_any_replica() {
    let ((_a, first), (_b, second)) = (bare_server(), bare_server());
    for (revision, annotated, structured) in [
        ("2024-11-05", false, false),
        ("2025-03-26", true, false),
        ("2025-06-18", true, true),
        ("2025-11-25", true, true),
    ] {
        let handshake = first.post(initialize(revision));
        assert_eq!(handshake.result()["protocolVersion"], revision);
        assert_eq!(handshake.result()["serverInfo"]["name"], "toolbooth");
        for header in
            [("Mcp-Session-Id", handshake.header("mcp-session-id").unwrap()), (VERSION, revision)]
        {
            let ask =
                |method, params| second.post_with(&[header], request(method, params)).result();
            assert_eq!(ask("ping", json!({})), json!({}));
            let list = ask("tools/list", json!({}));
            assert_eq!(list.as_object().unwrap().len(), 1);
            assert_eq!(list["tools"][0]["annotations"]["readOnlyHint"] == true, annotated);
            let result = ask("tools/call", clock());
            let text: Value =
                serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
            assert_eq!(text["timezone"], "Asia/Tokyo");
            assert_eq!(result.get("structuredContent"), structured.then_some(&text));
            assert_eq!(result.get("resultType"), None);
        }
    }
}

#[test]
fn a_handshake_for_another_revision_gets_the_newest_that_has_one() {
    let (_dir, server) = bare_server();
    for wanted in ["1999-01-01", "2026-07-28"] {
        let response = server.post_with(&[(VERSION, wanted)], initialize(wanted));
        assert_eq!(response.result()["protocolVersion"], "2025-11-25");
    }
    server.post(request("initialize", json!({}))).assert_error(
        200,
        -32602,
        "`protocolVersion` is missing",
    );
}

#[test]
fn a_call_needs_no_handshake_and_a_foreign_session_is_served() {
    let (_dir, server) = bare_server();
    for headers in [
        &[][..],
        &[("Mcp-Session-Id", "from-elsewhere")],
        &[("Mcp-Session-Id", "2026-07-28.0")],
        &[("Mcp-Method", "tools/call")],
    ] {
        let result = server.post_with(headers, request("tools/call", clock())).result();
        assert_eq!((&result["isError"], result.get("resultType")), (&json!(false), None));
    }
}

#[test]
fn discovery_and_the_handshake_carry_the_instructions() {
    let workspace = Workspace::new(&[("toolbooth.toml", "[server]\ninstructions = 'Be brief.'")]);
    let server = workspace.serve(&[]);
    let discovered = server.stateless("server/discover", json!({}));
    assert_eq!(discovered.header("mcp-session-id"), None);
    let discovered = discovered.result();
    let all = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
    assert_eq!(discovered["supportedVersions"], json!(all));
    assert_eq!(discovered["capabilities"]["tools"], json!({"listChanged": true}));
    assert_eq!(discovered["instructions"], "Be brief.");
    assert_eq!(server.post(initialize("2025-11-25")).result()["instructions"], "Be brief.");
}

#[test]
fn stateless_results_have_their_type_and_cache_hints_and_no_nulls() {
    let workspace = Workspace::new(&[("toolbooth.toml", "")]);
    let server = workspace.serve(&[]);
    for (method, params, empty_list) in [
        ("server/discover", json!({}), None),
        ("tools/list", json!({}), None),
        ("tools/call", clock(), None),
        ("resources/list", json!({}), Some("resources")),
        ("resources/templates/list", json!({}), Some("resourceTemplates")),
        ("prompts/list", json!({}), Some("prompts")),
    ] {
        let response = server.stateless(method, params);
        let result = response.result();
        assert_eq!(result["resultType"], "complete");
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "toolbooth");
        let scope = if method == "resources/list" { "private" } else { "public" };
        assert_eq!(
            result["ttlMs"].is_u64() && result["cacheScope"] == scope,
            method != "tools/call"
        );
        assert!(empty_list.is_none_or(|list| result[list] == json!([])), "{result}");
        assert!(!response.body.contains("null"), "{result}");
    }
}

#[test]
fn mirrored_headers_must_match_the_body() {
    let (_dir, server) = bare_server();
    let post = |headers: &[_]| server.post_with(headers, stateless("tools/call", clock()));
    let (version, method) = ((VERSION, "2026-07-28"), ("Mcp-Method", "tools/call"));
    let name = ("Mcp-Name", "server_clock");
    for (headers, cause) in [
        (&[method, name][..], "MCP-Protocol-Version is missing"),
        (&[(VERSION, "2025-11-25"), method, name], "MCP-Protocol-Version is `2025-11-25`"),
        (&[version, name], "Mcp-Method is missing"),
        (&[version, ("Mcp-Method", "TOOLS/CALL"), name], "Mcp-Method is `TOOLS/CALL`"),
        (&[version, method], "Mcp-Name is missing"),
        (&[version, method, ("Mcp-Name", "docs_read")], "Mcp-Name is `docs_read`"),
        (&[version, method, name, ("Mcp-Name", "docs_read")], "Mcp-Name is"),
        (&[version, method, ("Mcp-Name", "時計")], "must be ASCII"),
        (&[version, method, ("Mcp-Name", "=?base64?!?=")], "Base64"),
    ] {
        post(headers).assert_error(400, -32020, cause);
    }
    let encoded = post(&[version, method, ("mcp-name", "=?base64?c2VydmVyX2Nsb2Nr?=")]);
    assert_eq!(encoded.result()["structuredContent"]["timezone"], "Asia/Tokyo");
}

#[test]
fn a_stateless_request_needs_its_meta() {
    let (_dir, server) = bare_server();
    let headers = [(VERSION, "2026-07-28"), ("Mcp-Method", "tools/list")];
    for (meta, lacks) in [
        (json!(null), "protocolVersion"),
        (json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"}), "clientCapabilities"),
    ] {
        server
            .post_with(&headers, request("tools/list", json!({"_meta": meta})))
            .assert_error(400, -32602, lacks);
    }
    server.post(request("server/discover", json!({}))).assert_error(400, -32602, "protocolVersion");
}

#[test]
fn an_unknown_revision_is_told_the_known_ones() {
    let (_dir, server) = bare_server();
    for meta in [json!({}), json!({"io.modelcontextprotocol/protocolVersion": "2030-01-01"})] {
        let response = server
            .post_with(&[(VERSION, "2030-01-01")], request("tools/list", json!({"_meta": meta})));
        response.assert_error(400, -32022, "2030-01-01");
        let data = &response.json()["error"]["data"];
        assert_eq!([&data["requested"], &data["supported"][0]], ["2030-01-01", "2026-07-28"]);
    }
}

#[test]
fn a_notification_of_an_unknown_revision_is_refused() {
    let (_dir, server) = bare_server();
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    server.post_with(&[(VERSION, "1999")], notification).assert_error(400, -32022, "1999");
}

#[test]
fn an_unknown_method_is_404_only_without_a_handshake() {
    let (_dir, server) = bare_server();
    for method in ["ping", "initialize", "logging/setLevel", "no/such"] {
        server.stateless(method, json!({})).assert_error(404, -32601, method);
    }
    // To a client with a session, 404 would mean that the session is gone.
    server.post(request("no/such", json!({}))).assert_error(200, -32601, "no/such");
}

#[test]
fn bad_arguments_are_a_result_and_a_bad_call_is_an_error() {
    let (_dir, server) = bare_server();
    let result = server.stateless("tools/call", json!({"name": "docs_search"})).result();
    assert_eq!(
        [&result["isError"], &result["structuredContent"]["outcome"]],
        [&json!(true), &json!("ERROR")]
    );
    let absent = json!({"name": "docs_read", "arguments": {"uri": "docs://manual/none.md"}});
    let result = server.stateless("tools/call", absent).result();
    assert_eq!(
        [&result["isError"], &result["structuredContent"]["outcome"]],
        [&json!(false), &json!("NOT_FOUND")]
    );
    server.stateless("tools/call", json!({"name": "nope"})).assert_error(
        200,
        -32602,
        "Unknown tool `nope`",
    );
    server.post(request("tools/call", json!({}))).assert_error(200, -32602, "`name` is missing");
    server.post(request("tools/call", json!([]))).assert_error(400, -32602, "must be an object");
    server
        .post(request("tools/list", json!({"cursor": "x"})))
        .assert_error(200, -32602, "`cursor`");
}

#[test]
fn batches_are_served_in_the_revisions_that_have_them() {
    let (_dir, server) = bare_server();
    let batch = json!([request("ping", json!({}))]);
    assert_eq!(server.post_with(&[(VERSION, "2025-03-26")], &batch).json()[0]["result"], json!({}));
    for response in [
        server.post_with(&[(VERSION, "2025-06-18")], &batch),
        server.post(json!([initialize("2025-03-26")])),
    ] {
        assert_eq!((response.status, &response.json()[0]["error"]["code"]), (400, &json!(-32600)));
    }
}
