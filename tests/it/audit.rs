//! The audit trail, and that no secret reaches it or anything else.

use serde_json::{Value, json};

use crate::support::{
    Client, Mock, STATELESS, Server, Workspace, assert_has, bearer, column, configured, eventually,
    key, param, request, sql_tool,
};
use crate::writes::{SCHEMA, orders, shop};

const AUDIT: &str = "[audit]\npath = 'audit.jsonl'\n";

#[test]
fn each_call_read_and_denial_leaves_a_line() {
    let (workspace, server) = shop(&format!(
        "{AUDIT}[docs.open]\npath = '.'\n[docs.closed]\npath = '.'\nscopes = ['write']\n[files]\npath = '.'\nscopes = ['write']{}{}",
        key("ann", &["write"]),
        key("bob", &[])
    ));
    workspace.write("note.txt", "A note.");
    let [mut ann, mut bob] =
        ["ann", "bob"].map(|name| Client::http(&server, "/mcp", Some(&bearer(name)), STATELESS));
    ann.call("cancel", json!({"id": "A"}), |_| "decline");
    ann.call("cancel", json!({"id": "A"}), |_| "accept");
    bob.call("cancel", json!({"id": "B"}), |_| "accept");
    for client in [&mut ann, &mut bob] {
        client.ask("resources/read", json!({"uri": "file-content://note.txt"}));
    }
    server.call_as("ann", json!({"toolId": "cancel", "inputs": {"id": "B"}, "confirmed": true}));
    server.call_as("eve", json!(["all"]));
    ann.ask("tools/call", json!({"name": "cancel", "requestState": "forged"}));
    bob.call("docs_search", json!({"keyword": "a", "collection": "closed"}), |_| "cancel");
    Client::http(&server, "/mcp/none", Some(&bearer("bob")), STATELESS)
        .ask("tools/call", json!({"name": "all"}));
    let lines = workspace.lines("audit.jsonl");
    let told = |line: &Value| {
        let fields = ["caller", "tool", "resource", "request", "outcome", "confirmation"];
        fields.iter().filter_map(|field| line[field].as_str()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        lines.iter().map(told).collect::<Vec<_>>(),
        [
            "key:ann cancel ASKED",
            "key:ann cancel REFUSED declined",
            "key:ann cancel ASKED",
            "key:ann cancel STARTED accepted",
            "key:ann cancel DONE accepted",
            "key:bob cancel DENIED",
            "key:ann file-content://note.txt FOUND",
            "key:bob file-content://note.txt DENIED",
            "key:ann cancel STARTED asserted",
            "key:ann cancel DONE asserted",
            "POST /mcp DENIED",
            "key:ann cancel ERROR",
            "key:bob docs_search DENIED",
            "key:bob all DENIED",
        ]
    );
    let mut done = lines[4].as_object().unwrap().clone();
    assert_eq!(done.remove("request_id").unwrap(), lines[3]["request_id"]);
    assert!(
        done.remove("time").unwrap().as_str().unwrap().ends_with('Z')
            && done.remove("duration_ms").unwrap().is_f64()
    );
    let rest = json!({"audit_format": 1, "caller": "key:ann", "client": "test/1", "address": "127.0.0.1", "tool": "cancel", "arguments": {"id": "A"}, "outcome": "DONE", "confirmation": "accepted", "changed": 1});
    assert_eq!(Value::from(done), rest);
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_full_disk_no_write_runs_and_the_lines_go_to_the_log() {
    let (_dir, server) = shop("[audit]\npath = '/dev/full'");
    server.write("cancel", json!({"id": "A"})).assert_error(
        400,
        -32603,
        "audit trail cannot be written",
    );
    assert_eq!(orders(&server)[0]["status"], "PENDING");
    server.await_log(r#""tool":"all","arguments":{},"outcome":"FOUND""#);
}

#[test]
fn no_line_is_lost_under_load_a_rotation_or_a_kill() {
    let (workspace, server) = configured(AUDIT, &[]);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..50).for_each(|_| drop(server.call("server_clock", json!({})))));
        }
        server.call("server_clock", json!({}));
        std::fs::rename(workspace.path("audit.jsonl"), workspace.path("old.jsonl")).unwrap();
        server.call("server_clock", json!({}));
    });
    drop(server);
    assert_eq!(workspace.lines("old.jsonl").len() + workspace.lines("audit.jsonl").len(), 402);
}

#[test]
fn the_trail_can_go_to_the_log_and_covers_the_command_line() {
    let workspace = Workspace::new(&[("toolbooth.toml", "[audit]\npath = '-'")]);
    let line: Value =
        serde_json::from_str(&workspace.run(&["call", "server_clock"]).stderr).unwrap();
    assert_eq!((&line["caller"], &line["tool"]), (&json!("local"), &json!("server_clock")));
    workspace.write("toolbooth.toml", crate::writes::config() + AUDIT);
    workspace.write("d.sql", SCHEMA);
    assert_eq!(workspace.run(&["check"]).code, 0);
    assert!(!workspace.path("audit.jsonl").exists(), "a rehearsal is no call");
    workspace.run(&["call", "cancel", "id=A", "--yes"]);
    assert_eq!(column(&workspace.lines("audit.jsonl").into(), "outcome"), ["STARTED", "DONE"]);
}

#[test]
fn no_planted_secret_comes_out_anywhere() {
    let api = Mock::start(|request: &str| Some(("500 Oops".into(), request.into())));
    let pin = |more: &str| param("pin", "string", &format!(", secret = true{more}"));
    let config = format!(
        "{AUDIT}[databases.pg]\npostgres = 'postgres://u:PASSMARK@{0}/d?sslmode=disable&connect_timeout=1'\n\
         [apis.a]\nurl = 'http://{0}/?k=URLMARK'\nheaders = {{ X-Key = 'HEADERMARK' }}\n\
         [tools.api]\ndescription = 'd'\napi = 'a'\nrequest = 'GET /{{pin}}'\n{1}",
        api.address,
        pin("")
    ) + &sql_tool("pg", "select :pin", &pin("")).replace("'d'", "'pg'")
        + &sql_tool("path", "select json_extract('{}', :pin)", &pin(""))
        + &sql_tool(
            "absent",
            "select 1 where :pin is null",
            &(pin("") + "returns = 'one'\nnot_found = 'No {{ pin }}.'"),
        )
        + &sql_tool("choice", "select :pin", &pin(", enum = ['a']"))
        + &sql_tool(
            "set",
            "update orders set total = -1, status = :pin",
            &(pin("") + "writes = true"),
        )
        + &key("ann", &["write"]);
    let workspace = Workspace::new(&[
        ("toolbooth.toml", &(crate::writes::config() + &config)),
        ("d.sql", SCHEMA),
    ]);
    let mut command = workspace.serve_command(&[]);
    let server = Server::start(command.envs([
        ("RUST_LOG", "trace"),
        ("TOOLBOOTH_KEY", "MASTERMARK"),
        ("TOOLBOOTH_SECRET", "SEALMARK"),
    ]));
    let mut seen = String::new();
    for tool in ["api", "pg", "path", "absent", "choice", "set", "unknown"] {
        for (name, confirmed) in [("pin", true), ("pim", false)] {
            seen += &server
                .call_as(
                    "ann",
                    json!({"toolId": tool, "inputs": {name: "PINMARK"}, "confirmed": confirmed}),
                )
                .body;
        }
    }
    seen += &server.call_as("ann", json!(["set", {"pin": "PINMARK"}])).body;
    seen += &server
        .connect()
        .send(
            "POST /mcp/PATHMARK?key=QUERYMARK",
            &[("Authorization", &bearer("wrong"))],
            request("list_tools", json!({})).to_string(),
        )
        .body;
    seen +=
        &server.connect().send("GET /metrics", &[("Authorization", "Bearer MASTERMARK")], "").body;
    workspace.write(
        "toolbooth.toml",
        workspace
            .read("toolbooth.toml")
            .replace("postgres = '", "postgress = '")
            .replace("{ X-Key = 'HEADERMARK' }", "'HEADERMARK'"),
    );
    server.await_log("not reloaded");
    seen += &workspace.run(&["check"]).stderr;
    workspace.write("toolbooth.toml", "tb_0123456789abcdef0123456789MARK\n[keys.a]");
    seen += &(workspace.run(&["check"]).stderr + &server.log() + &workspace.read("audit.jsonl"));
    assert!(
        seen.contains(r#""pin":"***""#)
            && seen.contains("toolbooth_calls_total")
            && api.requests().concat().contains("HEADERMARK")
    );
    assert_eq!(seen.lines().find(|line| line.contains("MARK")), None);
}

#[cfg(unix)]
#[test]
fn a_flood_with_no_key_is_counted_and_hides_no_call() {
    let (workspace, mut server) = configured(&(AUDIT.to_owned() + &key("ann", &[])), &[]);
    for _ in 0..5 {
        (0..100).for_each(|_| assert_eq!(server.post("{}").status, 401));
        assert_eq!(server.call_as("ann", json!(["server_clock"])).status, 200);
        for _ in 0..100 {
            let mut malformed = server.connect();
            malformed.write("GET / HTTP/1.1\r\nnot a header\r\n\r\n");
            assert_eq!(malformed.response().status, 400);
        }
    }
    let metrics = server.connect().send("GET /metrics", &[("Authorization", &bearer("ann"))], "");
    assert_has(metrics.body, "toolbooth_requests_denied_total 500");
    server.signal("INT");
    assert_eq!(server.exit_code(), Some(0));
    let lines = workspace.lines("audit.jsonl");
    let (denied, calls): (Vec<_>, Vec<_>) = lines.iter().partition(|line| line["caller"].is_null());
    assert_eq!(denied.iter().map(|line| line["count"].as_u64().unwrap_or(1)).sum::<u64>(), 500);
    assert_eq!(calls.len(), 5);
    server.await_log("stopping");
    assert!(denied.len() < 150 && server.log().lines().count() < 150);
}

#[test]
fn a_line_is_bounded_whatever_the_arguments_and_the_question_is_whole() {
    let names: Vec<_> = (0..30).map(|number| format!("text{number}")).collect();
    let params: String = names.iter().map(|name| param(name, "string", "")).collect();
    let sql = format!("update orders set total = length(:{}) where id = :id", names.join(" || :"));
    let tool = sql_tool("long", &sql, &(params + &param("id", "string", "") + "writes = true"));
    let (workspace, server) = shop(&(AUDIT.to_owned() + &tool));
    let text = "\"é\u{1}".repeat(2500) + "end";
    let unknown = (0..1000).map(|number| (format!("unknown-{number}"), json!(1)));
    let known = names.iter().map(|name| (name.clone(), json!(text)));
    let inputs: Value = unknown.chain(known).chain([("id".into(), json!("A"))]).collect();
    let question = server.try_call("long", inputs.clone()).json();
    assert_eq!(question["error"]["data"]["confirm"].as_str().unwrap().matches("end").count(), 30);
    assert_eq!(server.write("long", inputs).result()["outcome"], "DONE");
    assert!(workspace.read("audit.jsonl").lines().all(|line| line.len() < 64 << 10));
    for line in workspace.lines("audit.jsonl") {
        assert_eq!(
            (&line["arguments"]["id"], &line["arguments_truncated"]),
            (&json!("A"), &json!(true))
        );
        assert!(line["arguments"]["text29"].as_str().unwrap().ends_with('…'));
    }
}

#[test]
fn calls_that_end_together_each_have_their_line_before_their_answer() {
    let (workspace, server) = configured(&format!("[server]\nworkers = 1\n{AUDIT}"), &[]);
    let call = request("call_tool", json!(["server_clock"])).to_string();
    let mut connections: Vec<_> = (0..20).map(|_| server.connect()).collect();
    for _ in 0..10 {
        connections.iter_mut().for_each(|it| it.start("POST /mcp", &[], &call));
        for connection in &mut connections {
            let id = connection.response().header("x-request-id").unwrap().to_owned();
            assert_has(workspace.read("audit.jsonl"), &format!("\"request_id\":\"{id}\""));
        }
    }
    assert_eq!(workspace.lines("audit.jsonl").len(), 200);
}

#[test]
fn a_call_in_a_batch_has_its_line_while_the_next_one_runs() {
    let (workspace, server) = shop(AUDIT);
    let lock = rusqlite::Connection::open(workspace.path("d.db")).unwrap();
    lock.execute_batch("begin exclusive").unwrap();
    let batch = ["server_clock", "all"].map(|tool| request("call_tool", json!([tool])));
    let mut connection = server.connect();
    connection.start("POST /mcp", &[], json!(batch).to_string());
    server.await_metric("calls_in_flight 1");
    eventually("the first line", || workspace.lines("audit.jsonl").len() == 1);
    drop(lock);
    assert_eq!(connection.response().json()[1]["result"]["outcome"], "FOUND");
}

#[cfg(target_os = "linux")]
#[test]
fn when_the_disk_fills_up_each_line_is_in_the_file_or_in_the_log_and_not_in_both() {
    let workspace =
        Workspace::new(&[("toolbooth.toml", &format!("[server]\nworkers = 1\n{AUDIT}"))]);
    let serve = workspace.serve_command(&[]);
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 2; exec \"$@\"", "sh"]);
    limited.arg(serve.get_program()).args(serve.get_args()).current_dir(workspace.path(""));
    limited.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let server = Server::start(&mut limited);
    let mut connections: Vec<_> = (0..20).map(|_| server.connect()).collect();
    // While the server is stopped, the requests gather, so that their lines share one write.
    server.signal("STOP");
    let call = request("call_tool", json!(["server_clock"])).to_string();
    connections.iter_mut().for_each(|it| it.start("POST /mcp", &[], &call));
    server.signal("CONT");
    connections.iter_mut().for_each(|it| _ = it.response());
    let in_file = workspace.read("audit.jsonl").matches("}\n").count();
    let in_log = || server.log().matches("\"audit_format\"").count();
    eventually("every line", || in_file + in_log() >= 20);
    server.post(request("call_tool", json!(["last"])));
    server.await_log(r#""tool":"last""#);
    assert!(in_file > 0);
    assert_eq!(in_file + in_log(), 21);
}

#[test]
fn a_question_is_in_the_audit_before_the_user_sees_it() {
    let (workspace, server) = shop(AUDIT);
    let mut client = Client::http(&server, "/mcp", None, "2025-11-25");
    client.call("cancel", json!({"id": "A"}), |_| {
        assert_eq!(column(&workspace.lines("audit.jsonl").into(), "outcome"), ["ASKED"]);
        "decline"
    });
    assert_eq!(column(&workspace.lines("audit.jsonl").into(), "outcome"), ["ASKED", "REFUSED"]);
}
