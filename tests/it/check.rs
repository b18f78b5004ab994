//! `toolbooth check`.

use crate::support::{Workspace, assert_has, param, sql_tool};

const TABLES: &str = "[databases.d.tables]\nt = 't.csv'\n";
const DATA: (&str, &str) = ("t.csv", "id,n\na,1\n");

#[test]
fn a_sound_config_gets_its_table_and_its_skipped_documents() {
    let examples = "examples = [{ args = { id = 'a' }, expect = { rows = [{ n = 1.0 }] } }, { expect = { outcome = 'ERROR' } }]";
    let config = format!(
        "{TABLES}[docs.h]\npath = 'h'{}",
        sql_tool("find", "select * from t where id = :id", &(param("id", "string", "") + examples))
    );
    let done =
        Workspace::new(&[("toolbooth.toml", &config), DATA, ("h/a.md", "text"), ("h/b.md", "")])
            .run(&["check"]);
    assert_eq!((done.code, &*done.stderr), (0, ""));
    let words = done.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&words, "find 151 B 2 of 2 80 B");
    assert_has(&words, "h: 1 document skipped b.md: it has no text");
}

#[test]
fn every_fault_is_reported_at_once_with_its_line() {
    let id = param("id", "string", "");
    let api =
        |name: &str, more: &str| format!("[tools.{name}]\ndescription = 'd'\napi = 'a'\n{more}\n");
    // Each entry has one fault, on the line that has the marker.
    let faults = [
        (sql_tool("a", "select n from t", "retruns = 'one'"), "retruns", "did you mean `returns`?"),
        (sql_tool("b", "select n from t", "returns = 'few'"), "'few'", "expected `one` or `many`"),
        (sql_tool("c", "select n from t where id = :ID", &id), ":ID", "did you mean `id`?"),
        (sql_tool("e", "select nn from t", ""), "nn", "no such column: nn; t has id, n"),
        (sql_tool("f", "select n, id as n from t", ""), "id as n", "two columns are named `n`"),
        (sql_tool("g", "update t set n = 2", ""), "update", "read-only"),
        (sql_tool("h", "select 1; select 2", ""), "select 2", "exactly one statement"),
        (sql_tool("i", "select n from t where id = ?", ""), "= ?", "bound by name"),
        (sql_tool("j", "select \"typo\" from t", ""), "typo", "no such column"),
        (sql_tool("k", "select n from t", &param("spare", "string", "")), "spare", "never used"),
        (
            sql_tool("l", "select n from t", "not_found = '{{ what }}'"),
            "what",
            "not one of its parameters",
        ),
        (
            sql_tool("m", "select :id", &(id.clone() + "not_found = '{{ id | shout }}'")),
            "shout",
            "bad template",
        ),
        (
            sql_tool("n", "select :x", &param("x", "integer", ", minimum = 5, default = 4")),
            "default = 4",
            "at least 5",
        ),
        (
            sql_tool("o", "select :y", &param("y", "string", ", maximum = 5")),
            "maximum",
            "for integers and numbers",
        ),
        (sql_tool("p", "select :z", &param("z", "array", "")), "'array'", "needs `items`"),
        (
            sql_tool("q", "select n from t", "examples = [{ expect = { count = 2 } }]"),
            "count = 2",
            "expected 2 at /count, got 1",
        ),
        (sql_tool("server_clock", "select 1", ""), "server_clock", "built-in"),
        (
            "[tools.r]\ndescription = 'd'\ndatabase = 'dd'\nsql = 'select 1'\n".into(),
            "'dd'",
            "did you mean `d`?",
        ),
        ("[apis.a]\nurl = 'ftp://a.test'\n".into(), "ftp", "https://"),
        (api("s", "request = 'GET /'\nsql = 'select 3'"), "select 3", "means nothing"),
        ("[prompts.u]\ndescription = 'd'\ntemplate = '{% if'\n".into(), "{% if", "bad template"),
        ("[databases.v.tables]\ngone = 'gone.csv'\n".into(), "gone", "gone.csv: it cannot be read"),
        ("[toolsets]\nw = ['b', 'zz']\n".into(), "'zz'", "no tool or prompt `zz`"),
    ];
    let config = TABLES.to_owned() + &faults.iter().map(|(entry, ..)| &**entry).collect::<String>();
    let done = Workspace::new(&[("toolbooth.toml", &config), DATA]).run(&["check"]);
    for (_, marker, cause) in &faults {
        let line = config.lines().position(|line| line.contains(marker)).unwrap() + 1;
        let report = done
            .stderr
            .split("error: ")
            .find(|report| report.contains(&format!("toolbooth.toml:{line}:")));
        assert_has(
            report.unwrap_or_else(|| panic!("nothing for `{marker}`:\n{}", done.stderr)),
            cause,
        );
    }
    assert_has(&done.stderr, &format!("found {} faults", faults.len()));
    assert_eq!(done.code, 2);
}

#[test]
fn a_faulty_request_is_a_config_error() {
    for (lines, cause) in [
        ("request = 'DELETE /a'".to_owned(), "read-only"),
        ("request = 'GET https://other.test/'".into(), "a method and a path"),
        (
            "request = 'GET /{nmae}'\n".to_owned() + &param("name", "string", ""),
            "did you mean `name`?",
        ),
        (
            "request = 'GET /{id}'\n".to_owned() + &param("id", "string", ", optional = true"),
            "cannot be optional",
        ),
        ("request = 'GET /'\npick = 'data'".into(), "JSON pointer"),
    ] {
        let config = format!(
            "[apis.a]\nurl = 'https://a.test'\n[tools.t]\ndescription = 'd'\napi = 'a'\n{lines}"
        );
        let done = Workspace::new(&[("toolbooth.toml", &config)]).run(&["stdio"]);
        assert_eq!(done.code, 2);
        assert_has(done.stderr, cause);
    }
}

#[test]
fn a_name_that_some_clients_drop_gets_a_warning() {
    for name in ["'a.b'".to_owned(), "a".repeat(41)] {
        let workspace = Workspace::new(&[
            ("toolbooth.toml", &(TABLES.to_owned() + &sql_tool(&name, "select 1", ""))),
            DATA,
        ]);
        for command in ["check", "stdio"] {
            let done = workspace.run(&[command]);
            assert_eq!(done.code, 0);
            assert_has(done.stderr, "some clients drop");
        }
    }
}
