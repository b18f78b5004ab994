//! The log and the metrics.

use serde_json::{Value, json};

use crate::support::{Server, Workspace, assert_has, bare_server, docs_server, request};

const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

fn calls(server: &Server) -> Vec<Value> {
    let log = server.log();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
    lines.filter(|line| line["message"] == "call").collect()
}

#[test]
fn each_call_is_one_line_with_its_id_and_trace() {
    let (_dir, server) = bare_server();
    let by_header =
        server.post_with(&[("traceparent", PARENT)], request("call_tool", json!(["server_clock"])));
    let params = json!({"name": "docs_read", "arguments": {"uri": "none.md"}, "_meta": {"traceparent": PARENT}});
    server.post_with(&[("X-Request-Id", "from-proxy")], request("tools/call", params));
    server.await_log("from-proxy");
    let summary = |line: &Value| {
        json!([
            line["tool"],
            line["outcome"],
            line["request_id"],
            line["traceparent"],
            line["duration_ms"].is_f64()
        ])
    };
    assert_eq!(
        calls(&server).iter().map(summary).collect::<Vec<_>>(),
        [
            json!([
                "server_clock",
                "FOUND",
                by_header.header("x-request-id").unwrap(),
                PARENT,
                true
            ]),
            json!(["docs_read", "NOT_FOUND", "from-proxy", PARENT, true]),
        ]
    );
}

#[test]
fn nothing_that_a_caller_writes_reaches_the_log_or_the_metrics() {
    let workspace = Workspace::new(&[]);
    let mut command = workspace.serve_command(&[]);
    let server = Server::start(command.env("RUST_LOG", "trace").env("TOOLBOOTH_KEY", "MARKER-key"));
    let key = ("Authorization", "Bearer MARKER-key");
    let forged = "MARKER\n{\"message\":\"call\"}";
    for (name, arguments) in [
        ("docs_search", json!({"keyword": forged})),
        ("server_clock", json!({"timezone": forged, forged: 1})),
        (forged, json!({})),
    ] {
        let call = request(
            "tools/call",
            json!({"name": name, "arguments": arguments, "_meta": {"traceparent": forged}}),
        );
        server
            .post_with(&[key, ("X-Request-Id", "MARKER\" x=\""), ("traceparent", "MARKER")], call);
    }
    server.await_log("(unknown)");
    assert_eq!(calls(&server).len(), 3);
    assert_eq!(server.get("/metrics").status, 401);
    let metrics = server.connect().send("GET /metrics", &[key], "").body;
    assert_has(&metrics, r#"toolbooth_calls_total{tool="(unknown)",outcome="ERROR"} 1"#);
    assert!(!(server.log() + &metrics).to_uppercase().contains("MARKER"));
}

#[test]
fn metrics_count_calls_and_describe_the_index() {
    let (_dir, server) = docs_server(&[("a.md", "badger"), ("b.md", "otter"), ("empty.md", "")]);
    for keyword in ["badger", "otter", " "] {
        server.try_call("docs_search", json!({"keyword": keyword}));
    }
    let response = server.get("/metrics");
    assert_has(response.header("content-type").unwrap(), "application/openmetrics-text");
    let value = |series: &str| -> f64 {
        let line = response
            .body
            .lines()
            .find_map(|line| line.strip_prefix(&format!("toolbooth_{series} ")));
        line.unwrap_or_else(|| panic!("no {series} in {}", response.body)).parse().unwrap()
    };
    assert_eq!(value(r#"calls_total{tool="docs_search",outcome="FOUND"}"#), 2.0);
    assert_eq!(value(r#"calls_total{tool="docs_search",outcome="ERROR"}"#), 1.0);
    assert_eq!(value(r#"call_duration_seconds_bucket{le="+Inf",tool="docs_search"}"#), 3.0);
    assert_eq!(value("calls_in_flight"), 0.0);
    assert_eq!(value(r#"index_documents{collection="docs"}"#), 2.0);
    assert_eq!(value(r#"index_skipped_files{collection="docs"}"#), 1.0);
    assert!(value(r#"index_bytes{collection="docs"}"#) > 0.0);
    assert!(value(r#"index_age_seconds{collection="docs"}"#) > 0.0);
}
