//! JSON-RPC 2.0 and the plain dialect.

use serde_json::{Value, json};

use crate::support::{assert_error, bare_server, column, request};

#[test]
fn list_tools_describes_each_tool() {
    let (_dir, server) = bare_server();
    let reply = server.post(r#"{"jsonrpc":"2.0","id":"t1","method":"list_tools"}"#).json();
    assert_eq!(reply["id"], "t1");
    let tools = &reply["result"]["availableTools"];
    assert_eq!(column(tools, "identifier"), ["docs_search", "docs_read", "server_clock"]);
    let members: Vec<_> = tools[0].as_object().unwrap().keys().collect();
    assert_eq!(members, ["identifier", "summary", "schema"]);
    assert_eq!(tools[0]["schema"]["required"], json!(["keyword"]));
}

#[test]
fn the_clock_tells_the_time() {
    let (_dir, server) = bare_server();
    let before = chrono::Utc::now().timestamp_millis();
    let result = server.call("server_clock", json!({}));
    let utc = result["utc"].as_str().unwrap();
    let told = chrono::DateTime::parse_from_rfc3339(utc).unwrap().timestamp_millis();
    assert!((before..=chrono::Utc::now().timestamp_millis()).contains(&told));
    assert_eq!(
        (utc.len(), result.as_object().unwrap().len()),
        ("2026-12-29T09:30:00.000Z".len(), 1)
    );
}

#[test]
fn params_go_by_position_or_by_name_in_any_order() {
    let (_dir, server) = bare_server();
    let zone = json!({"timezone": "Asia/Tokyo"});
    for params in [
        json!(["server_clock", zone]),
        json!({"toolId": "server_clock", "inputs": zone}),
        json!({"inputs": zone, "toolId": "server_clock"}),
    ] {
        assert_eq!(server.post(request("call_tool", params)).result()["timezone"], "Asia/Tokyo");
    }
    server.post(request("call_tool", json!([zone, "server_clock"]))).assert_error(
        400,
        -32602,
        "[toolId, inputs]",
    );
}

#[test]
fn notifications_are_never_answered() {
    let (_dir, server) = bare_server();
    for body in [
        r#"{"jsonrpc":"2.0","method":"call_tool","params":["server_clock"]}"#,
        r#"{"jsonrpc":"2.0","method":"nothing_like_it"}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
        r#"[{"jsonrpc":"2.0","method":"list_tools"},{"jsonrpc":"2.0","method":"other","params":[7]}]"#,
        r#"{"jsonrpc":"2.0","id":4,"result":{}}"#,
    ] {
        let response = server.post(body);
        assert_eq!((response.status, &*response.body), (202, ""), "{body}");
    }
}

#[test]
fn a_payload_that_is_no_request_gets_one_error_with_a_null_id() {
    let (_dir, server) = bare_server();
    let deep =
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{}"#, "[".repeat(100_000));
    let long = json!(vec![1; 101]).to_string();
    let cases: [(&[u8], i64, &str); 12] = [
        (br#"{"jsonrpc":"2.0","method":"list_tools,"id":1}"#, -32700, "line 1 column"),
        (
            br#"[{"jsonrpc":"2.0","method":"list_tools","id":1},{"jsonrpc"]"#,
            -32700,
            "line 1 column",
        ),
        (b"", -32700, "EOF"),
        (b"{\"method\":\"\xff\"}", -32700, "invalid UTF-8 at byte 11"),
        (deep.as_bytes(), -32700, "deeper than 64"),
        (br#"{"jsonrpc":"2.0","method":7,"params":"x"}"#, -32600, "`method` must be a string"),
        (br#"{"jsonrpc":"2.0","method":"list_tools","id":{}}"#, -32600, "`id` must be"),
        (
            br#"{"jsonrpc":"2.0","method":"list_tools","id":1,"id":2}"#,
            -32600,
            "`id` is given twice",
        ),
        (b"[]", -32600, "the batch is empty"),
        (long.as_bytes(), -32600, "limits.batch_size"),
        (b"null", -32600, "must be an object"),
        (b"\"text\"", -32600, "must be an object"),
    ];
    let mut connection = server.connect();
    for (body, code, cause) in cases {
        let response = connection.send("POST /mcp", &[], body);
        response.assert_error(400, code, cause);
        assert_eq!(response.json().get("id"), Some(&Value::Null));
    }
}

#[test]
fn a_faulty_request_gets_its_id_back_with_the_cause() {
    let (_dir, server) = bare_server();
    let call = |params| request("call_tool", params);
    for (body, code, cause) in [
        (json!({"id": 1, "method": "list_tools"}), -32600, "`jsonrpc` must be"),
        (json!({"jsonrpc": "2.0", "id": 1}), -32600, "`method` is missing"),
        (request("list_tools", json!(3)), -32600, "`params` must be"),
        (request("list_tool", json!({})), -32601, "did you mean `list_tools`?"),
        (call(json!(null)), -32602, "`toolId`"),
        (call(json!({"toolId": "server_cloc"})), -32602, "did you mean `server_clock`?"),
        (
            call(json!({"toolId": "server_clock", "inputs": []})),
            -32602,
            "`inputs` must be an object",
        ),
        (call(json!({"toolId": "server_clock", "arguments": {}})), -32602, "go in `inputs`"),
        (
            call(json!({"toolId": "docs_search", "inputs": {"keyword": " \u{3000}"}})),
            -32602,
            "blank",
        ),
    ] {
        let response = server.post(body);
        response.assert_error(400, code, cause);
        assert_eq!(response.json()["id"], 1);
    }
}

#[test]
fn each_invalid_member_of_a_batch_gets_its_own_error() {
    let (_dir, server) = bare_server();
    for (body, count) in [("[9]", 1), ("[9,8,7]", 3)] {
        let response = server.post(body);
        let replies = response.json().as_array().unwrap().clone();
        assert_eq!((response.status, replies.len()), (400, count));
        replies.iter().for_each(|reply| assert_error(reply, -32600, "must be an object"));
    }
}

#[test]
fn a_mixed_batch_answers_all_but_its_notifications() {
    let (_dir, server) = bare_server();
    let response = server.post(json!([
        {"jsonrpc": "2.0", "id": "a", "method": "call_tool", "params": ["server_clock", {}]},
        {"jsonrpc": "2.0", "method": "list_tools"},
        {"colour": "green"},
        {"jsonrpc": "2.0", "id": "b", "method": "tool.get"},
        {"jsonrpc": "2.0", "id": "c", "method": "list_tools"},
    ]));
    let replies = response.json().as_array().unwrap().clone();
    let summary: Vec<_> =
        replies.iter().map(|reply| json!([reply["id"], reply["error"]["code"]])).collect();
    assert_eq!(json!(summary), json!([["a", null], [null, -32600], ["b", -32601], ["c", null]]));
    assert_eq!(response.status, 200);
}

#[test]
fn ids_are_echoed_exactly() {
    let (_dir, server) = bare_server();
    for id in [
        "0",
        "-1",
        "1.50",
        "9007199254740993",
        "123456789012345678901234567890",
        r#""\u00e9""#,
        "null",
    ] {
        for method in ["list_tools", "ping"] {
            let body = server
                .post(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":null}}"#))
                .body;
            let member = if (id, method) == ("null", "ping") { "error" } else { "result" };
            assert!(
                body.starts_with(&format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}""#)),
                "{body}"
            );
        }
    }
}

#[test]
fn a_body_over_the_limit_is_refused_and_one_at_it_is_served() {
    let (_dir, server) = bare_server();
    let padded = |length: usize| {
        let text = request("list_tools", json!({})).to_string();
        " ".repeat(length - text.len()) + &text
    };
    server.post(padded((1 << 20) + 1)).assert_error(
        413,
        -32600,
        "1048576 bytes (limits.body_bytes)",
    );
    let mut chunked = server.connect();
    chunked.write("POST /mcp HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n");
    chunked.write(format!("100001\r\n{}\r\n", padded(0x100001)));
    chunked.response().assert_error(413, -32600, "too large");
    assert_eq!(server.post(padded(1 << 20)).status, 200);
}

#[test]
fn stalled_large_bodies_are_bounded_in_number_and_small_ones_go_on() {
    let (_dir, server) = bare_server();
    let stalled = [(); 32].map(|()| {
        let mut connection = server.connect();
        connection
            .write("POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n{");
        connection
    });
    let small = crate::support::request("list_tools", json!({})).to_string();
    let large = small.clone() + &" ".repeat(20_000);
    crate::support::eventually("a large body is refused", || server.post(&large).status == 503);
    assert_eq!(server.post(small).status, 200);
    drop(stalled);
    crate::support::eventually("there is room again", || server.post(&large).status == 200);
}
