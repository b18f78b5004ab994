//! Stopping.

use std::net::TcpStream;

use serde_json::json;

use crate::support::{Server, Workspace, assert_has, eventually, initialize, request};

const HEAD: &str = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 40\r\n\r\n";
const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

#[test]
fn after_sigterm_it_is_not_ready_but_serves_and_closes_connections() {
    let workspace = Workspace::new(&[]);
    let mut server = workspace.serve(&["--drain-seconds", "3600"]);
    eventually("it is ready", || server.get("/readyz").status == 200);
    let mut kept = server.connect();
    assert_eq!(kept.send("POST /mcp", &[], PING).header("connection"), None);
    server.signal("TERM");
    eventually("it is not ready", || server.get("/readyz").status == 503);
    assert_eq!(server.get("/healthz").status, 200);
    for response in [kept.send("POST /mcp", &[], PING), server.post(PING)] {
        assert_eq!((response.status, response.header("connection")), (200, Some("close")));
    }
    server.signal("TERM");
    assert_eq!(server.exit_code(), Some(0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_request_that_has_begun_is_finished_after_the_drain() {
    let workspace = Workspace::new(&[("toolbooth.toml", "[server]\ndrain_seconds = 0")]);
    let mut server = workspace.serve(&[]);
    let whole = format!("{HEAD}{PING}");
    let begun = [0, 10, HEAD.len(), HEAD.len() + 10].map(|sent| {
        let mut connection = server.connect();
        assert_eq!(connection.send("POST /mcp", &[], PING).status, 200);
        connection.write(&whole[..sent]);
        (connection, sent)
    });
    server.signal("TERM");
    eventually("new connections are refused", || TcpStream::connect(&server.address).is_err());
    for (mut connection, sent) in begun {
        connection.write(&whole[sent..]);
        assert_eq!(connection.response().result(), json!({}));
    }
    assert_eq!(server.exit_code(), Some(0));
    assert!(!server.log().contains("ERROR"), "{}", server.log());
}

#[test]
fn an_idle_connection_does_not_keep_it_running() {
    let workspace = Workspace::new(&[]);
    let mut server = workspace.serve(&["--drain-seconds", "0"]);
    let mut idle = server.connect();
    assert_eq!(idle.send("POST /mcp", &[], PING).status, 200);
    server.signal("TERM");
    assert_eq!(server.exit_code(), Some(0));
}

#[test]
fn ctrl_c_does_not_wait_for_the_drain() {
    let workspace = Workspace::new(&[]);
    let mut server = workspace.serve(&["--drain-seconds", "3600"]);
    server.signal("INT");
    assert_eq!(server.exit_code(), Some(0));
}

#[test]
fn a_session_outlives_a_restart() {
    let workspace = Workspace::new(&[]);
    let mut first = workspace.serve(&["--drain-seconds", "0"]);
    let handshake = first.post(initialize("2025-06-18"));
    first.signal("TERM");
    assert_eq!(first.exit_code(), Some(0));
    let second = Server::start(&mut workspace.command(&["serve", "--listen", &first.address]));
    let session = [("Mcp-Session-Id", handshake.header("mcp-session-id").unwrap())];
    let result =
        second.post_with(&session, request("tools/call", json!({"name": "server_clock"}))).result();
    assert!(result["structuredContent"]["utc"].is_string());
}

#[test]
fn the_health_command_follows_readiness() {
    let workspace = Workspace::new(&[]);
    let server = workspace.serve(&["--drain-seconds", "3600"]);
    let everywhere = server.address.replace("127.0.0.1", "0.0.0.0");
    let health = || workspace.run(&["health", "--listen", &everywhere]);
    eventually("it is healthy", || health().code == 0);
    server.signal("TERM");
    eventually("it is unhealthy", || health().code == 1);
    assert_has(health().stderr, "not ready: stopping");
    drop(server);
    assert_has(health().stderr, "no answer from 127.0.0.1");
}
