//! Progress, cancellation, completion and WebSocket.

use serde_json::json;
use tungstenite::Message;
use tungstenite::protocol::frame::coding::CloseCode;

use crate::support::{
    Client, HANDSHAKE, STATELESS, Server, Workspace, assert_error, bearer, configured, key,
    request, socket, sql_tool, stateless,
};

/// `hog` holds the database's lock until it is stopped, which `touch` then shows.
fn hog() -> (Workspace, Server) {
    let endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n, (select 1 from t)";
    let config = "[limits]\ncall_seconds = 600\n[databases.d]\nsqlite = 'd.db'\ninit = 'd.sql'"
        .to_owned()
        + &sql_tool("hog", endless, "")
        + &sql_tool(
            "hog_writing",
            &format!("update t set n = ({endless})"),
            "writes = true\nconfirm = false",
        )
        + &sql_tool(
            "touch",
            "update t set n = n + 1 returning n",
            "writes = true\nconfirm = false",
        );
    configured(&config, &[("d.sql", "create table t (n); insert into t values (0)")])
}

#[test]
fn a_cancelled_call_stops_its_work_and_gets_no_response() {
    let (_dir, server) = hog();
    let clients = [
        Client::http(&server, "/mcp", None, HANDSHAKE),
        Client::socket(&server, "/ws", None, HANDSHAKE),
        Client::socket(&server, "/ws", None, STATELESS),
    ];
    let mut touches = 0;
    for mut client in clients {
        for tool in ["hog", "hog_writing"] {
            let id = client.start("tools/call", json!({"name": tool}));
            server.await_metric("calls_in_flight 1");
            client.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
            server.await_metric("calls_in_flight 0");
            touches += 1;
            assert_eq!(server.call("touch", json!({}))["row"]["n"], touches);
            assert_eq!(client.ask("tools/list", json!({}))["id"], id + 1);
        }
    }
}

#[test]
fn leaving_cancels_a_call_except_over_http_before_2026() {
    let (_dir, server) = hog();
    let call = json!({"name": "hog"});
    let mirrored =
        [("MCP-Protocol-Version", STATELESS), ("Mcp-Method", "tools/call"), ("Mcp-Name", "hog")];
    let leave = |headers: &[_], message: serde_json::Value| {
        let mut connection = server.connect();
        connection.start("POST /mcp", headers, message.to_string());
        server.await_metric("calls_in_flight 1");
    };
    for (headers, message) in [
        (&mirrored[..], stateless("tools/call", call.clone())),
        (&[], request("call_tool", json!(["hog"]))),
    ] {
        leave(headers, message);
        server.await_metric("calls_in_flight 0");
    }
    let mut client = Client::socket(&server, "/ws", None, HANDSHAKE);
    client.start("tools/call", call.clone());
    server.await_metric("calls_in_flight 1");
    drop(client);
    server.await_metric(r#"{tool="hog",outcome="CANCELLED"} 3"#);
    assert_eq!(server.call("touch", json!({}))["outcome"], "DONE");

    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    leave(&[("Mcp-Session-Id", "own")], request("tools/call", call));
    assert_eq!(server.post_with(&[("Mcp-Session-Id", "other")], &cancel).status, 202);
    assert!(server.get("/metrics").body.contains("calls_in_flight 1"));
    server.post_with(&[("Mcp-Session-Id", "own")], cancel);
    server.await_metric("calls_in_flight 0");
}

#[test]
fn a_search_that_waits_for_the_index_reports_progress() {
    let workspace = Workspace::new(&[]);
    for page in 0..200 {
        let words: String = (0..300).map(|word| format!("w{page}x{word} ")).collect();
        workspace.write(&format!("docs/{page}.md"), words);
    }
    let server = workspace.serve(&["--docs", "docs"]);
    let mut client = Client::http(&server, "/mcp", None, STATELESS);
    client.start("tools/call", json!({"name": "docs_search", "arguments": {"keyword": "w1x1"}, "_meta": {"progressToken": "t"}}));
    let mut reports = Vec::new();
    let reply = loop {
        match client.next() {
            report if report["params"]["progressToken"] == "t" => {
                reports.push(report["params"]["progress"].as_u64().unwrap())
            }
            reply => break reply,
        }
    };
    assert!(!reports.is_empty() && reports.is_sorted_by(|a, b| a < b), "{reports:?}");
    // On a slow machine it gives up waiting.
    let text = reply["result"]["content"][0]["text"].as_str().unwrap();
    assert!(text.contains(r#""path":"1.md""#) || text.contains("is under way"), "{reply}");
}

#[test]
fn arguments_and_paths_are_completed() {
    let config = "[docs.d]\npath = 'd'\n[files]\npath = 'd'\n[prompts.p]\ndescription = 'd'\ntemplate = '{{ tone }}'\n\
        params.tone = { description = 'd', enum = ['informal', 'formal', 'dry'] }";
    let (_dir, server) =
        configured(config, &[("d/setup.md", "a"), ("d/old/set #1.md", "b"), ("d/.set.md", "c")]);
    let complete = |reference, name, typed| {
        let params = json!({"ref": reference, "argument": {"name": name, "value": typed}});
        server.stateless("completion/complete", params).result()["completion"]["values"].clone()
    };
    assert_eq!(
        complete(json!({"type": "ref/prompt", "name": "p"}), "tone", "FOR"),
        json!(["formal", "informal"])
    );
    for uri in ["docs://d/{+path}", "file-content://{+path}"] {
        assert_eq!(
            complete(json!({"type": "ref/resource", "uri": uri}), "path", "set"),
            json!(["setup.md", "old/set %231.md"])
        );
    }
}

#[test]
fn a_socket_keeps_the_rules_on_origin_key_and_size() {
    let (_dir, server) =
        configured(&("[limits]\nbody_bytes = 2000".to_owned() + &key("ann", &[])), &[]);
    let ann = ("Authorization", &*bearer("ann"));
    assert_eq!(socket(&server, "/ws", &[]).err(), Some(401));
    assert_eq!(socket(&server, "/ws", &[ann, ("Origin", "https://other.test")]).err(), Some(403));
    assert_eq!(socket(&server, "/ws/none", &[ann]).err(), Some(404));
    server.connect().send("GET /ws", &[ann], "").assert_error(400, -32600, "WebSocket");
    let mut socket = socket(&server, "/ws", &[ann]).unwrap();
    for (text, code, cause) in
        [("{".to_owned(), -32700, "Parse error"), (" ".repeat(2001), -32600, "limits.body_bytes")]
    {
        socket.send(text.into()).unwrap();
        assert_error(
            &serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap(),
            code,
            cause,
        );
    }
    assert!(
        matches!(socket.read(), Ok(Message::Close(Some(frame))) if frame.code == CloseCode::Size)
    );
}

#[test]
fn streams_are_bounded_and_a_seat_is_freed_when_its_client_leaves() {
    let (_dir, server) = configured("[limits]\nstreams = 2", &[]);
    let open = || {
        let mut connection = server.connect();
        (connection.send("GET /mcp", &[("Accept", "text/event-stream")], ""), connection)
    };
    let (first, _second) = (open(), socket(&server, "/ws", &[]).unwrap());
    assert_eq!(first.0.header("content-type"), Some("text/event-stream"));
    open().0.assert_error(503, 503, "limits.streams");
    assert_eq!(socket(&server, "/ws", &[]).err(), Some(503));
    assert!(server.call("server_clock", json!({}))["utc"].is_string());
    drop(first);
    crate::support::eventually("there is a seat", || open().0.status == 200);
}

#[cfg(unix)]
#[test]
fn streams_end_in_good_order_when_the_server_stops() {
    let (_dir, mut server) = configured("[server]\ndrain_seconds = 0", &[]);
    let mut clients = [
        Client::http(&server, "/mcp", None, STATELESS),
        Client::socket(&server, "/ws", None, STATELESS),
    ];
    clients.iter_mut().for_each(|client| client.listen(&[]));
    server.signal("TERM");
    clients
        .iter_mut()
        .for_each(|client| assert_eq!(client.next()["result"]["resultType"], "complete"));
    assert_eq!(clients[1].next()["params"], json!({"requestId": 1}));
    assert!(clients[1].next().is_null());
    assert_eq!(server.exit_code(), Some(0));
}
