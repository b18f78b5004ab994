//! Arguments as models send them.

use serde_json::json;

use crate::support::{Server, Workspace, bare_server};

#[test]
fn a_number_may_come_as_a_string_and_null_is_absent() {
    let (_dir, server) = bare_server();
    let result = server
        .call("docs_search", json!({"keyword": "toolbooth", "limit": "2", "collection": null}));
    assert_eq!(result["matches"], 2);
}

#[test]
fn each_broken_rule_is_named() {
    let (_dir, server) = bare_server();
    for (inputs, cause) in [
        (json!({"keyword": "x", "limit": "5.5"}), "`limit` must be an integer"),
        (json!({"keyword": "x", "limit": 0}), "`limit` must be at least 1"),
        (json!({"keyword": "x", "limit": 21}), "`limit` must be at most 20"),
        (json!({"keyword": ["x"]}), "`keyword` must be a string"),
        (json!({"keyword": "x".repeat(4001)}), "at most 4000 characters"),
        (json!({"query": "x"}), "`keyword` is missing"),
        (json!({"keyword": "x", "collection": "manul"}), "did you mean `manual`?"),
    ] {
        server.try_call("docs_search", inputs).assert_error(400, -32602, cause);
    }
}

#[test]
fn a_stray_argument_is_named_and_a_near_miss_is_an_error() {
    let (_dir, server) = bare_server();
    let result = server.call("server_clock", json!({"toolCallId": "7"}));
    assert_eq!(result["ignored_arguments"], json!(["toolCallId"]));
    for slip in ["time_zone", "timeZone", "timezon"] {
        let response = server.try_call("server_clock", json!({slip: "Asia/Tokyo"}));
        response.assert_error(400, -32602, "did you mean `timezone`?");
    }
}

#[test]
fn time_zones_do_not_depend_on_the_machine() {
    let workspace = Workspace::new(&[]);
    let mut command = workspace.serve_command(&[]);
    let server =
        Server::start(command.env("TZDIR", workspace.path("none")).env("TZ", "America/Lima"));
    let result = server.call("server_clock", json!({"timezone": "Asia/Kathmandu"}));
    let [utc, local] = ["utc", "local"]
        .map(|name| chrono::DateTime::parse_from_rfc3339(result[name].as_str().unwrap()).unwrap());
    assert_eq!((utc, local.offset().to_string()), (local, "+05:45".to_owned()));
    server.try_call("server_clock", json!({"timezone": "IST"})).assert_error(
        400,
        -32602,
        "Asia/Kolkata",
    );
}
