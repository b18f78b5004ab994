//! The example that is a client, between the real support desk and a scripted model.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::examples::copy_of;
use crate::support::{Mock, Response, Server, Workspace, assert_has, column, sql_tool};

const TICKET: &str = "Checkout times out. 決済できません。";
const DESK_KEY: &str = "the-key-of-the-desk-KEYMARK";

struct Scene {
    assistant: Server,
    model: Mock,
    desk: Server,
    workspace: Workspace,
}

impl Scene {
    /// The script is given the round, from 0, and the request, and answers with a message.
    fn new(script: fn(usize, &Value) -> Value) -> Self {
        Self::with(Mock::start(move |request: &str| {
            let request = body(request);
            let roles = column(&request["messages"], "role");
            let round = roles.iter().filter(|role| **role == "assistant").count();
            let reply = json!({"choices": [{"message": script(round, &request)}]});
            Some(("200 OK".into(), reply.to_string()))
        }))
    }

    fn with(model: Mock) -> Self {
        let name = format!("examples/support-assistant{}", std::env::consts::EXE_SUFFIX);
        let program = Path::new(env!("CARGO_BIN_EXE_toolbooth")).with_file_name(name);
        assert!(
            program.exists(),
            "{} is not built: `cargo test` builds the examples, but `cargo test --test it` does \
             not, so run `cargo build --examples` first",
            program.display()
        );
        let workspace = copy_of("support-desk");
        let write = sql_tool("wipe", "delete from t", "writes = true");
        let store = "\n[databases.d]\nsqlite = 'd.db'\ninit = 'd.sql'\n";
        workspace.write("d.sql", "create table t(n)");
        workspace.write("toolbooth.toml", workspace.read("toolbooth.toml") + store + &write);
        let desk = Server::start(workspace.serve_command(&[]).env("TOOLBOOTH_KEY", DESK_KEY));
        let assistant = Server::start(Command::new(program).envs([
            ("TOOLBOOTH_URL", &*format!("http://{}/mcp", desk.address)),
            ("TOOLBOOTH_KEY", DESK_KEY),
            ("MODEL_URL", &format!("http://{}/v1/", model.address)),
            ("MODEL_NAME", "scripted"),
            ("MODEL_KEY", "model-key"),
            ("ASSISTANT_LISTEN", "127.0.0.1:0"),
            ("NO_PROXY", "127.0.0.1"),
        ]));
        Self { assistant, model, desk, workspace }
    }

    fn post(&self, headers: &[(&str, &str)], ticket: &str) -> Response {
        self.assistant.connect().send("POST /tickets/investigate", headers, ticket)
    }

    #[track_caller]
    fn assert_fails(&self, cause: &str) {
        let response = self.post(&[], TICKET);
        assert_eq!(response.status, 502, "{response:?}");
        assert_has(&response.json()["error"], cause);
        assert!(!response.body.contains("model-key"));
    }
}

fn body(request: &str) -> Value {
    serde_json::from_str(request.split_once("\n\n").unwrap().1).unwrap()
}

/// The result of each tool call that the model has been sent.
fn results(request: &Value) -> Vec<Value> {
    let messages = request["messages"].as_array().unwrap().iter();
    let texts = messages.filter(|message| message["role"] == "tool");
    texts.map(|text| serde_json::from_str(text["content"].as_str().unwrap()).unwrap()).collect()
}

fn calls(calls: &[(&str, &str)]) -> Value {
    let call = |(index, (name, arguments)): (usize, &(&str, &str))| {
        let function = json!({"name": name, "arguments": arguments});
        json!({"id": format!("call-{index}"), "type": "function", "function": function})
    };
    let calls: Value = calls.iter().enumerate().map(call).collect();
    json!({"role": "assistant", "content": null, "tool_calls": calls})
}

fn says(text: impl ToString) -> Value {
    json!({"role": "assistant", "content": text.to_string()})
}

fn report(result: &str, team: &str) -> Value {
    json!({"summary": "Checkout times out.", "category": "Payments", "priority": "HIGH",
        "investigationResult": result, "recommendedAction": "Look at the pool.", "assignedTeam": team})
}

const PAYMENTS: &str = r#"{"serviceName": "payment-service"}"#;

#[test]
fn the_report_is_made_from_what_the_tools_answered() {
    let scene = Scene::new(|round, request| match round {
        0 => calls(&[("getServiceStatus", PAYMENTS), ("getTeamContact", PAYMENTS)]),
        1 => calls(&[(
            "searchSimilarIncidents",
            r#"{"serviceName": "payment-service", "keyword": "timeout"}"#,
        )]),
        _ => {
            let results = Value::from(results(request));
            let [status, team, incident] = ["/0/row/status", "/1/row/team", "/2/rows/0/id"]
                .map(|pointer| results.pointer(pointer).unwrap().as_str().unwrap());
            says(format!("```json\n{}\n```", report(&format!("{status}, as in {incident}"), team)))
        }
    });
    assert_eq!(scene.post(&[], TICKET).json(), report("DEGRADED, as in INC-117", "Payment Team"));
    let requests = scene.model.requests();
    assert_eq!(requests.len(), 3);
    assert_has(&requests[0], "POST /v1/chat/completions ");
    assert_has(&requests[0], "authorization: Bearer model-key");
    assert!(!requests.concat().contains(DESK_KEY));
    let request = body(&requests[1]);
    assert_eq!(request["model"], "scripted");
    assert_has(&request["messages"][0]["content"], "only what the tools confirmed");
    assert_eq!(request["messages"][1], json!({"role": "user", "content": TICKET}));
    assert_eq!(request["messages"][4]["tool_call_id"], "call-1");
    assert_has(&request["tools"], r#""required":["serviceName","keyword"]"#);
    assert!(!request["tools"].to_string().contains("wipe"));
}

#[test]
fn a_failed_call_goes_back_to_the_model() {
    let scene = Scene::new(|round, _| match round {
        0 => calls(&[
            ("getTeamContact", PAYMENTS),
            ("getServiceStatus", "{}"),
            ("getServiceStatus", r#"{"serviceName": "none"}"#),
            ("getServiceStatus", "{not JSON"),
            ("wipe", "{}"),
            ("getServiceStatus", PAYMENTS),
        ]),
        _ => says(report("The tools failed.", "UNKNOWN")),
    });
    scene.workspace.write("data/teams.json", "broken");
    assert_eq!(scene.post(&[], TICKET).json()["assignedTeam"], "UNKNOWN");
    let results = results(&body(&scene.model.last()));
    let causes = [
        "teams.json",
        "serviceName",
        "no service named",
        "JSON object",
        "no such tool",
        "Too many",
    ];
    assert_eq!(results.len(), causes.len());
    results.iter().zip(causes).for_each(|(result, cause)| assert_has(&result["message"], cause));
}

#[test]
fn a_model_that_never_stops_calling_is_cut_off() {
    let scene = Scene::new(|_, _| calls(&[("getServiceStatus", PAYMENTS)]));
    scene.assert_fails("no report in 6 rounds");
    let last = body(&scene.model.last());
    assert_eq!((scene.model.requests().len(), results(&last).len()), (6, 5));
    assert!(last.get("tools").is_none() && last.get("response_format").is_some());
}

#[test]
fn a_malformed_report_is_sent_back_with_its_fault() {
    let scene = Scene::new(|round, _| match round {
        0 => says("} It is probably the network. {"),
        1 => says(json!({"summary": "Slow."})),
        2 => says(report("None.", "UNKNOWN").to_string().replace("HIGH", "soon")),
        _ => says(report("An invented finding.", "An invented team")),
    });
    assert_eq!(scene.post(&[], TICKET).json(), report("No tool was called.", "UNKNOWN"));
    for fault in ["no JSON object", "`category` must be a string", "`priority` must be one of"] {
        assert_has(scene.model.last(), fault);
    }
    Scene::new(|_, _| says("{oops}")).assert_fails("no report in 6 rounds");
}

#[test]
fn an_outage_is_named() {
    for (status, reply, cause) in [
        ("401 Unauthorized", "bad key: model-key", "the model failed: it answered HTTP 401"),
        ("200 OK", "<html>", "its answer is not JSON"),
        ("200 OK", "{}", "the model sent no message"),
    ] {
        Scene::with(Mock::start(move |_: &str| Some((status.into(), reply.into()))))
            .assert_fails(cause);
    }
    let Scene { assistant, desk, .. } = Scene::new(|_, _| says(""));
    drop(desk);
    assert_has(
        assistant.connect().send("POST /tickets/investigate", &[], TICKET).body,
        "the desk failed",
    );
}

#[test]
fn what_is_no_ticket_never_reaches_the_model() {
    let scene = Scene::new(|_, _| says(""));
    assert_eq!(scene.post(&[], " \n").status, 400);
    assert_eq!(scene.post(&[], &"x".repeat(17 << 10)).status, 413);
    assert_eq!(scene.post(&[("Origin", "https://example.com")], TICKET).status, 403);
    assert!(scene.model.requests().is_empty());
}
