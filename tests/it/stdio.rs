//! `toolbooth stdio`.

use serde_json::json;

use crate::support::{Pipe, Workspace, assert_error, initialize, request, stateless};

#[test]
fn discovery_and_a_handshake_share_one_pipe() {
    let workspace = Workspace::new(&[]);
    let mut pipe = Pipe::start(&mut workspace.command(&["stdio"]));
    assert_eq!(
        pipe.ask(stateless("server/discover", json!({})))["result"]["resultType"],
        "complete"
    );
    assert_eq!(pipe.ask(initialize("2024-11-05"))["result"]["protocolVersion"], "2024-11-05");
    assert_eq!(
        pipe.ask(request("tools/list", json!({})))["result"]["tools"][0].get("annotations"),
        None
    );
    let result = &pipe.ask(stateless("tools/call", json!({"name": "server_clock"})))["result"];
    assert!(result["structuredContent"]["utc"].is_string());
    assert!(pipe.ask(request("list_tools", json!({})))["result"]["availableTools"].is_array());
    assert!(pipe.close().is_empty());
}

#[test]
fn all_that_was_sent_is_answered_and_nothing_else_is_printed() {
    let workspace = Workspace::new(&[("docs/a.md", "# Badgers\nThey dig.")]);
    let mut pipe =
        Pipe::start(workspace.command(&["stdio", "--docs", "docs"]).env("RUST_LOG", "trace"));
    let search =
        request("tools/call", json!({"name": "docs_search", "arguments": {"keyword": "dig"}}));
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    pipe.write(format!("\u{feff}{}\r\n\r\n{initialized}\n", initialize("2025-11-25")));
    pipe.write(vec![search.to_string(); 100].join("\n"));
    let replies = pipe.close();
    assert_eq!(replies.len(), 101);
    assert!(
        replies[1..]
            .iter()
            .all(|reply| reply["result"]["structuredContent"]["sample"] == "Badgers")
    );
}

#[test]
fn a_bad_line_is_one_error_and_the_next_is_served() {
    let workspace = Workspace::new(&[]);
    let mut pipe = Pipe::start(&mut workspace.command(&["stdio"]));
    let ping = request("ping", json!({})).to_string();
    let padded = |length: usize| (" ".repeat(length - ping.len()) + &ping).into_bytes();
    for (line, code, cause) in [
        (b"{".to_vec(), -32700, "EOF"),
        (b"\xff".to_vec(), -32700, "UTF-8"),
        (padded((1 << 20) + 1), -32600, "limits.body_bytes"),
        (padded((1 << 20) + 2), -32600, "limits.body_bytes"),
        (padded(3 << 20), -32600, "limits.body_bytes"),
    ] {
        pipe.write([&line[..], b"\n"].concat());
        assert_error(&pipe.reply(), code, cause);
        assert_eq!(pipe.ask(&ping)["result"], json!({}));
    }
    pipe.write([&padded(1 << 20)[..], b"\r\n"].concat());
    assert_eq!(pipe.reply()["result"], json!({}));
}
