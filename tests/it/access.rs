//! Who gets in.

use serde_json::json;

use crate::support::{
    Server, Workspace, assert_has, bare_server, bearer, configured, finish, key, request,
};

fn status(server: &Server, headers: &[(&str, &str)]) -> u16 {
    server.post_with(headers, request("list_tools", json!({}))).status
}

#[test]
fn an_open_address_needs_a_key_or_a_waiver() {
    let workspace = Workspace::new(&[]);
    for address in ["0.0.0.0:0", "[::]:0"] {
        let refused = workspace.run(&["serve", "--listen", address]);
        assert_eq!(refused.code, 2);
        assert_has(&refused.stderr, "TOOLBOOTH_KEY");
        assert_has(&refused.stderr, "--no-auth");
    }
    let empty =
        finish(workspace.command(&["serve", "--listen", "0.0.0.0:0"]).env("TOOLBOOTH_KEY", " "));
    assert_eq!(empty.code, 2);
    assert_has(empty.stderr, "TOOLBOOTH_KEY is empty");
    let waived =
        Server::start(&mut workspace.command(&["serve", "--listen", "0.0.0.0:0", "--no-auth"]));
    assert_eq!(status(&waived, &[]), 200);
    assert_eq!(status(&waived, &[("Host", "tools.test")]), 403);
}

#[test]
fn with_a_key_only_the_key_gets_in() {
    let workspace = Workspace::new(&[]);
    let server = Server::start(
        workspace.serve_command(&["--no-auth"]).env("TOOLBOOTH_KEY", "open-sesame\n"),
    );
    let bare = server.post("{}");
    bare.assert_error(401, -32600, "Authorization: Bearer");
    assert_eq!(bare.header("www-authenticate"), Some("Bearer"));
    for wrong in
        ["Bearer open-sesam", "Bearer open-sesame!", "Bearer ", "Basic open-sesame", "open-sesame"]
    {
        assert_eq!(status(&server, &[("Authorization", wrong)]), 401, "{wrong}");
    }
    let key = ("Authorization", "bearer open-sesame");
    assert_eq!(status(&server, &[key, ("Host", "tools.test")]), 200);
    assert_eq!(status(&server, &[key, ("Origin", "https://other.test")]), 403);
    assert_eq!(server.get("/healthz").status, 200);
}

#[test]
fn a_foreign_origin_is_refused_with_the_setting() {
    let (_dir, server) = bare_server();
    let port = server.address.rsplit(':').next().unwrap();
    for origin in [
        "https://other.test",
        "null",
        "http://localhost:1",
        &format!("http://localhost.other.test:{port}"),
    ] {
        server.post_with(&[("Origin", origin)], "{}").assert_error(
            403,
            -32600,
            "server.allowed_origins",
        );
    }
    assert_eq!(status(&server, &[("Origin", &format!("http://localhost:{port}"))]), 200);
}

#[test]
fn without_a_key_a_foreign_host_is_refused_with_the_setting() {
    let (_dir, server) = bare_server();
    for host in ["other.test", "127.0.0.1.other.test", "localhost@other.test", "localhost:80:x"] {
        let headers = [("Host", host), ("X-Forwarded-Host", "localhost")];
        assert!([400, 403].contains(&status(&server, &headers)), "{host}");
    }
    let rebound = [("Host", "other.test"), ("Origin", "http://other.test")];
    server.post_with(&rebound, "{}").assert_error(403, -32600, "server.allowed_hosts");
    for host in ["localhost", "LOCALHOST:9", "127.0.0.2:9", "[::1]", "[::1]:9"] {
        assert_eq!(status(&server, &[("Host", host)]), 200, "{host}");
    }
    assert_eq!(server.connect().send("GET /healthz", &[("Host", "pod.test")], "").status, 200);
}

#[test]
fn allowed_hosts_and_origins_get_in() {
    let config = "[server]\nallowed_hosts = ['tools.test', 'one.test:81']\nallowed_origins = ['https://App.test:443/']";
    let workspace = Workspace::new(&[("toolbooth.toml", config)]);
    let server = workspace.serve(&[]);
    assert_eq!(
        status(&server, &[("Host", "tools.test:8080"), ("Origin", "https://app.test")]),
        200
    );
    assert_eq!(status(&server, &[("Host", "one.test:81")]), 200);
    assert_eq!(status(&server, &[("Host", "one.test:82")]), 403);
    assert_eq!(status(&server, &[("Origin", "http://app.test")]), 403);
}

#[test]
fn each_caller_has_a_rate_of_their_own_and_each_call_in_a_batch_counts() {
    let config =
        "[limits]\ncalls_per_second = 0.01".to_owned() + &key("ann", &[]) + &key("bob", &[]);
    let (_dir, server) = configured(&config, &[]);
    let clock = request("call_tool", json!(["server_clock"]));
    let post = |name, message| server.post_with(&[("Authorization", &bearer(name))], message);
    let batch = post("ann", json!([clock, clock])).json();
    assert_eq!(
        (batch[0]["result"]["utc"].is_string(), &batch[1]["error"]["code"]),
        (true, &json!(429))
    );
    for refused in [post("ann", clock.clone()), post("ann", json!([clock]))] {
        assert_eq!(refused.status, 429);
        assert!(
            (1..=100).contains(&refused.header("retry-after").unwrap().parse::<u64>().unwrap())
        );
    }
    assert_eq!(post("bob", clock).status, 200);
}

#[test]
fn only_pages_of_listed_origins_may_read_answers() {
    let config = "[server]\nallowed_origins = ['https://app.test']".to_owned() + &key("ann", &[]);
    let (_dir, server) = configured(&config, &[]);
    for (origin, allowed) in
        [("https://app.test", true), ("https://app.test.other.test", false), ("null", false)]
    {
        let wishes = [
            ("Origin", origin),
            ("Access-Control-Request-Method", "POST"),
            ("Access-Control-Request-Headers", "authorization"),
        ];
        let preflight = server.connect().send("OPTIONS /mcp", &wishes, "");
        assert_eq!(
            preflight.header("access-control-allow-headers"),
            allowed.then_some("authorization")
        );
        let unknown = server.post_with(&[("Origin", origin)], "");
        let known = server.post_with(
            &[("Origin", origin), ("Authorization", &bearer("ann"))],
            request("list_tools", json!({})),
        );
        for (response, status) in [(preflight, 204), (unknown, 401), (known, 200)] {
            assert_eq!(response.status, if allowed { status } else { 403 });
            assert_eq!(response.header("access-control-allow-origin"), allowed.then_some(origin));
            assert_eq!(response.header("access-control-expose-headers").is_some(), allowed);
        }
    }
}
