//! `list_sources`.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::support::{
    Mock, Server, assert_has, bearer, column, configured, eventually, key, request, sql_tool,
};

fn sources(server: &Server) -> Value {
    server.post(request("list_sources", json!({}))).result()["sources"].take()
}

fn api(name: &str, mock: &Mock) -> String {
    format!(
        "[apis.{name}]\nurl = 'http://{}/v1'\n\
         [tools.get_{name}]\ndescription = 'd'\napi = '{name}'\nrequest = 'GET /'\n",
        mock.address
    )
}

fn answering(status: &'static str) -> Mock {
    Mock::start(move |_: &str| Some((status.to_owned(), String::new())))
}

#[test]
fn a_collection_has_its_documents_and_the_first_of_its_skipped_files() {
    let names: Vec<_> = (0..60).map(|number| format!("docs/{number:02}.md")).collect();
    let mut files: Vec<_> = names.iter().map(|name| (name.as_str(), "\0\0\0")).collect();
    files.extend([("docs/good.md", "Words."), ("docs/.hidden.md", "\0")]);
    let (_workspace, server) = configured("[docs.book]\npath = 'docs'", &files);
    eventually("the index", || sources(&server)[0]["state"] == "ready");
    let book = &sources(&server)[0];
    assert_eq!([&book["kind"], &book["name"]], ["collection", "book"]);
    assert_eq!([&book["documents"], &book["skipped_count"]], [1, 60]);
    let paths = column(&book["skipped"], "path");
    assert_eq!((paths.len(), paths[0]), (50, "00.md"));
    assert_has(&book["skipped"][0]["cause"], "binary");
}

#[test]
fn what_breaks_is_down_and_its_place_is_told_only_to_the_log() {
    let config = "[docs.book]\npath = 'PLACE/docs'\n[files]\npath = 'PLACE/docs'\n\
        [databases.d]\nsqlite = 'PLACE/d.db'\ninit = 'd.sql'\n\
        [databases.e.tables]\nt = 'PLACE/PLACE.csv'\n\
        [tools.count]\ndescription = 'd'\ndatabase = 'e'\nsql = 'select n from t'"
        .to_owned()
        + &sql_tool("one", "select 1 as n", "");
    let files =
        [("PLACE/docs/a.md", "A."), ("d.sql", "create table t (n)"), ("PLACE/PLACE.csv", "n\n1")];
    let (workspace, server) = configured(&config, &files);
    let all_are = |state| {
        eventually(state, || column(&sources(&server), "state") == [state; 4]);
    };
    all_are("ready");
    assert_eq!(column(&sources(&server), "kind"), ["collection", "files", "database", "database"]);

    std::fs::rename(workspace.path("PLACE"), workspace.path("away")).unwrap();
    all_are("down");
    let told = sources(&server);
    assert_eq!(column(&told, "message").len(), 4);
    assert!(!told.to_string().contains("PLACE"), "{told}");
    server.await_log("PLACE.csv");

    std::fs::rename(workspace.path("away"), workspace.path("PLACE")).unwrap();
    all_are("ready");
}

#[test]
fn apis_are_asked_together_and_a_silent_one_is_given_up_on() {
    // Neither answers until both have been asked.
    let both = Arc::new(Barrier::new(2));
    let paired = Mock::start(move |_: &str| {
        both.wait();
        Some(("404 Not Found".to_owned(), String::new()))
    });
    let silent = Mock::start(|_: &str| None);
    let garbled = answering("nonsense");
    let config = [
        api("a", &paired),
        api("b", &paired),
        api("c", &answering("503 Busy")),
        api("d", &silent),
        api("e", &garbled),
    ];
    let (_workspace, server) = configured(&config.concat(), &[]);
    let told = sources(&server);
    assert_eq!(column(&told, "state"), ["ready", "ready", "down", "down", "down"]);
    assert_has(&told[2]["message"], "503");
    assert_has(&told[3]["message"], "did not answer in time");
    assert!(!told.to_string().contains("127.0.0.1"), "{told}");
    assert_has(paired.last(), "HEAD /v1 ");
}

#[test]
fn a_toolset_shows_and_reaches_only_the_sources_of_its_tools() {
    let (inside, outside) = (answering("200 OK"), answering("200 OK"));
    let config = "[docs.book]\npath = 'docs'\n[toolsets]\nfew = ['get_a']\n".to_owned()
        + &api("a", &inside)
        + &api("b", &outside);
    let (_workspace, server) = configured(&config, &[("docs/a.md", "A.")]);
    let message = request("list_sources", json!({})).to_string();
    let result = server.connect().send("POST /mcp/few", &[], message).result();
    assert_eq!(result, json!({"sources": [{"kind": "api", "name": "a", "state": "ready"}]}));
    assert_eq!([inside.requests().len(), outside.requests().len()], [1, 0]);
}

#[test]
fn it_counts_against_the_rate_limit() {
    let mock = answering("200 OK");
    let config = api("a", &mock) + &key("k", &[]) + "[limits]\ncalls_per_second = 0.01";
    let (_workspace, server) = configured(&config, &[]);
    let authorization = bearer("k");
    let ask = || {
        server.post_with(&[("Authorization", &authorization)], request("list_sources", json!({})))
    };
    assert_eq!([ask().status, ask().status], [200, 429]);
    assert_eq!(mock.requests().len(), 1);
}
