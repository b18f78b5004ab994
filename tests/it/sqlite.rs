//! SQL tools, over a SQLite file.

use serde_json::json;

use crate::support::{Server, Workspace, assert_has, configured, param, request, sql_tool};

const DATABASE: &str = "[databases.d]\nsqlite = 'd.db'\ninit = 'd.sql'\n";
const SCRIPT: &str = "create table t (id text, n integer, ok boolean, doc json);
    insert into t values ('a', 1, true, '{\"big\":9007199254740993}'), ('b', 2, false, null), ('b', 3, null, '[1.5]');
    create virtual table notes using fts5(body); insert into notes values ('a badger');";
const ENDLESS: &str =
    "with recursive c(n) as (select 1 union all select n + 1 from c) select n from c";

fn serve(tools: &[String]) -> (Workspace, Server) {
    configured(&(DATABASE.to_owned() + &tools.concat()), &[("d.sql", SCRIPT)])
}

#[test]
fn values_are_exact() {
    let sql = "select ok, doc, null as none, 9007199254740993 as big, 0.1 as tenth, x'00ff' as bytes, '2026-01-02 03:04' as at from t where n = 1";
    let (_dir, server) = serve(&[sql_tool("all", sql, "returns = 'one'")]);
    let row = json!({"ok": true, "doc": {"big": "9007199254740993"}, "none": null, "big": "9007199254740993", "tenth": 0.1, "bytes": "\\x00ff", "at": "2026-01-02 03:04"});
    assert_eq!(server.call("all", json!({}))["row"], row);
}

#[test]
fn arrays_optional_arguments_and_full_text_work() {
    let params =
        param("ns", "array", ", items = 'integer'") + &param("ok", "boolean", ", optional = true");
    let (_dir, server) = serve(&[
        sql_tool(
            "some",
            "select n from t where n in (select value from json_each(:ns)) and (:ok is null or ok = :ok)",
            &params,
        ),
        sql_tool("text", "select body from notes where notes match :q", &param("q", "string", "")),
    ]);
    assert_eq!(server.call("some", json!({"ns": [1, 2]}))["count"], 2);
    assert_eq!(
        server.call("some", json!({"ns": "[1, 2]", "ok": "false"}))["rows"],
        json!([{"n": 2}])
    );
    assert_eq!(server.call("text", json!({"q": "badger"}))["count"], 1);
    let failed = server.try_call("text", json!({"q": "MARKER:\""}));
    failed.assert_error(400, -32603, "could not run the query");
    server.try_call("text", json!({"q": "MARKER:x"})).assert_error(
        400,
        -32603,
        "could not run the query",
    );
    server.call("server_clock", json!({}));
    server.await_log("server_clock");
    assert!(!server.log().contains("MARKER"), "{}", server.log());
}

#[test]
fn the_deadline_stops_the_query() {
    let (workspace, server) = serve(&[
        "[limits]\ncall_seconds = 0.2".into(),
        sql_tool("slow", &format!("select count(*) from t, ({ENDLESS})"), ""),
    ]);
    server.try_call("slow", json!({})).assert_error(400, -32603, "deadline");
    // A query that still ran would hold its lock for ever.
    let writer = rusqlite::Connection::open(workspace.path("d.db")).unwrap();
    writer.busy_timeout(crate::support::PATIENCE).unwrap();
    writer.execute_batch("begin exclusive; commit").unwrap();
}

#[test]
fn every_constraint_is_published_and_enforced() {
    let params = [
        param("s", "string", r", pattern = '^\d+$', default = '1'"),
        param("i", "integer", ", enum = [1, 2], optional = true"),
        param("x", "number", ", minimum = 0.5, maximum = 2, optional = true"),
        param("d", "date", ", default = 2026-01-02"),
        param("a", "array", ", items = { type = 'string' }, enum = ['p', 'q'], optional = true"),
    ];
    let (_dir, server) = serve(&[sql_tool(
        "echo",
        "select :s as s, :i as i, :x as x, :d as d, :a as a",
        &params.concat(),
    )]);
    let tools = server.post(request("tools/list", json!({}))).result();
    let about = "A test.";
    let properties = json!({
        "s": {"type": "string", "description": about, "default": "1", "pattern": r"^\d+$"},
        "i": {"type": "integer", "description": "A test. (one of [1,2])"},
        "x": {"type": "number", "description": about, "minimum": 0.5, "maximum": 2},
        "d": {"type": "string", "format": "date", "description": about, "default": "2026-01-02"},
        "a": {"type": "array", "items": {"type": "string", "enum": ["p", "q"]}, "description": about},
    });
    assert_eq!(
        tools["tools"][1]["inputSchema"],
        json!({"type": "object", "properties": properties})
    );
    assert_eq!(
        server.call("echo", json!({"x": 2}))["rows"],
        json!([{"s": "1", "i": null, "x": 2.0, "d": "2026-01-02", "a": null}])
    );
    for (inputs, cause) in [
        (json!({"s": "１"}), "must match"),
        (json!({"s": "1\n"}), "must match"),
        (json!({"i": 3}), "one of [1,2]"),
        (json!({"x": 0.4}), "at least 0.5"),
        (json!({"x": 2.1}), "at most 2"),
        (json!({"d": "2026-13-01"}), "YYYY-MM-DD"),
        (json!({"a": ["p", "z"]}), "cannot be `z`"),
    ] {
        server.try_call("echo", inputs).assert_error(400, -32602, cause);
    }
}

const WRITES: [&str; 7] = [
    "delete from t returning id",
    "with x as (select 1) update t set n = 0",
    "create temp table x (a)",
    "attach 'made.db' as made",
    "vacuum into 'made.db'",
    "pragma journal_mode = wal",
    "begin",
];

#[test]
fn a_statement_that_writes_is_a_config_error() {
    for sql in WRITES {
        let workspace = Workspace::new(&[
            ("d.sql", SCRIPT),
            ("toolbooth.toml", &(DATABASE.to_owned() + &sql_tool("w", sql, ""))),
        ]);
        let done = workspace.run(&["stdio"]);
        assert_eq!(done.code, 2, "{sql}");
        assert_has(done.stderr, "read-only");
    }
}

#[test]
fn a_database_that_comes_late_is_served_and_is_read_only_all_the_same() {
    let tools: String =
        WRITES.iter().enumerate().map(|(n, sql)| sql_tool(&format!("w{n}"), sql, "")).collect();
    let tools = tools
        + &sql_tool("count", "select count(*) as n from t", "")
        + &sql_tool("twice", "select n, n from t", "");
    let (workspace, server) = configured(&format!("[databases.d]\nsqlite = 'd.db'\n{tools}"), &[]);
    server.try_call("count", json!({})).assert_error(400, -32603, "`d` is not available");
    let put = |script: &str| {
        rusqlite::Connection::open(workspace.path("new.db"))
            .unwrap()
            .execute_batch(script)
            .unwrap();
        std::fs::rename(workspace.path("new.db"), workspace.path("d.db")).unwrap();
    };
    put(SCRIPT);
    let before = std::fs::read(workspace.path("d.db")).unwrap();
    for tool in (0..WRITES.len()).map(|n| format!("w{n}")).chain(["twice".into()]) {
        assert_eq!(server.try_call(&tool, json!({})).json()["error"]["code"], -32603, "{tool}");
    }
    assert!(
        before == std::fs::read(workspace.path("d.db")).unwrap()
            && !workspace.path("made.db").exists()
    );
    assert_eq!(server.call("count", json!({}))["rows"][0]["n"], 3);
    put("create table t (n)");
    assert_eq!(server.call("count", json!({}))["rows"][0]["n"], 0);
}

#[test]
fn the_init_script_runs_once_and_a_failed_one_leaves_nothing() {
    let config = DATABASE.to_owned() + &sql_tool("count", "select count(*) as n from t", "");
    let workspace = Workspace::new(&[
        ("toolbooth.toml", &config),
        ("d.sql", "create table t (n); insert into nowhere values (1);"),
    ]);
    assert_has(workspace.run(&["call", "count"]).stderr, "no such table: nowhere");
    assert_eq!(std::fs::read_dir(workspace.path("")).unwrap().count(), 2);
    for script in [SCRIPT, "not even SQL"] {
        workspace.write("d.sql", script);
        assert_has(workspace.run(&["call", "count"]).stdout, r#"[{"n":3}]"#);
    }
}

#[test]
fn a_query_that_was_quick_and_turns_slow_or_meets_a_lock_holds_up_no_other_call() {
    let count = "with recursive n(i) as (select n from t union all select i + 1 from n where i <> :last) select count(*) as n from n";
    let config = "[databases.d]\nsqlite = 'd.db'\ninit = 'd.sql'".to_owned()
        + &sql_tool("count", count, &(param("last", "integer", "") + "returns = 'one'"));
    let (workspace, server) =
        configured(&config, &[("d.sql", "create table t (n); insert into t values (1)")]);
    let count =
        |last: u32| assert_eq!(server.call("count", json!({"last": last}))["row"]["n"], last);
    let warm_up = || (0..50).for_each(|_| count(1));
    warm_up();
    count(100_000);
    warm_up();
    let lock = rusqlite::Connection::open(workspace.path("d.db")).unwrap();
    lock.execute_batch("begin exclusive").unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| count(2));
        server.await_metric("calls_in_flight 1");
        drop(lock);
    });
    warm_up();
    let mut endless = server.connect();
    endless.start(
        "POST /mcp",
        &[],
        crate::support::request("call_tool", json!(["count", {"last": 0}])).to_string(),
    );
    server.await_metric("calls_in_flight 1");
    count(3);
}

#[test]
fn a_number_is_a_real_even_when_it_is_whole() {
    let params = param("rate", "number", "") + &param("rates", "array", ", items = 'number'");
    let sql = "select 1000 / :rate as one, 1000 / value as each, :rate > 9007199254740992 as is_huge \
               from json_each(:rates) limit :rate";
    let (_dir, server) = serve(&[sql_tool("q", sql, &(params + "returns = 'one'"))]);
    let row = |rate| server.call("q", json!({"rate": rate, "rates": [400]}))["row"].take();
    assert_eq!(row(400_i64), json!({"one": 2.5, "each": 2.5, "is_huge": 0}));
    assert_eq!(row(9_007_199_254_740_993)["is_huge"], 1);
}

#[test]
fn math_functions_are_those_of_sqlite() {
    let cases = [
        ("ceil(1.2)", json!(2.0)),
        ("floor(-1.2)", json!(-2.0)),
        ("trunc(9007199254740993)", json!("9007199254740993")),
        ("ceiling(' 7 ')", json!(7)),
        ("pow(2, '10')", json!(1024.0)),
        ("mod(-7.5, 2)", json!(-1.5)),
        ("log(1000)", json!(3.0)),
        ("log(2, 8)", json!(3.0)),
        ("degrees(pi())", json!(180.0)),
        ("ln(exp(0))", json!(0.0)),
        (
            "coalesce(sqrt(-1), ln(0), log(1, 5), mod(1, 0), sqrt('4 m'), exp('inf'), sin(null))",
            json!(null),
        ),
        ("root", json!(3.0)),
    ];
    let columns: Vec<_> =
        cases.iter().enumerate().map(|(n, (sql, _))| format!("{sql} as c{n}")).collect();
    let tool = sql_tool("q", &format!("select {} from t", columns.join(", ")), "returns = 'one'");
    let script = "create table t (n, root as (sqrt(n))); insert into t values (9)";
    let (_dir, server) = configured(&(DATABASE.to_owned() + &tool), &[("d.sql", script)]);
    let row = server.call("q", json!({}))["row"].take();
    assert!(row.as_object().unwrap().values().eq(cases.iter().map(|(_, value)| value)), "{row}");
}

#[test]
fn a_double_quoted_string_works_in_a_view_or_trigger_but_never_in_a_tool() {
    let script = r#"create table t ("a""b`" integer, status text); insert into t values (1, 'OPEN');
        create view open as select * from t where status = "OPEN";
        create trigger stamp after insert on t begin update t set status = "OPEN" where rowid = new.rowid; end"#;
    let tools = sql_tool("sum", r#"select sum("a""b`") from "open""#, "")
        + &sql_tool("status", r#"select "status" as s from t limit 1"#, "")
        + &sql_tool("add", "insert into t values (2, 'NEW')", "writes = true")
        + &sql_tool(
            "purge",
            r#"delete from t where "status" <> 'OPEN' and rowid = 1"#,
            "writes = true",
        );
    let (workspace, server) = configured(&(DATABASE.to_owned() + &tools), &[("d.sql", script)]);
    assert_eq!(server.write("add", json!({})).result()["outcome"], "DONE");
    assert_eq!(server.call("sum", json!({}))["rows"], json!([{r#"sum("a""b`")"#: 3}]));
    (0..20).for_each(|_| assert_eq!(server.call("status", json!({}))["rows"][0]["s"], "OPEN"));
    let migration = "drop view open; drop trigger stamp; alter table t rename status to state";
    rusqlite::Connection::open(workspace.path("d.db")).unwrap().execute_batch(migration).unwrap();
    assert_eq!(server.try_call("status", json!({})).json()["error"]["code"], -32603);
    assert_eq!(server.write("purge", json!({})).json()["error"]["code"], -32603);
    assert_has(workspace.run(&["check"]).stderr, "no such column: status");
}

#[test]
#[cfg(target_os = "linux")]
fn a_sort_that_outgrows_the_cache_goes_to_a_temporary_file() {
    let sql = format!(
        "select max(wide) from (select n, printf('%1000d', n) as wide from ({ENDLESS}) limit -1) group by n % 2"
    );
    let config = DATABASE.to_owned() + &sql_tool("q", &sql, "");
    let workspace =
        Workspace::new(&[("toolbooth.toml", &config), ("d.sql", SCRIPT), ("tmp/.keep", "")]);
    let mut child = workspace
        .command(&["call", "q"])
        .env("SQLITE_TMPDIR", workspace.path("tmp"))
        .spawn()
        .unwrap();
    // The file has no name, so only the process's descriptors show it.
    crate::support::eventually("it sorts on disk", || {
        let open = std::fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().flatten();
        open.flat_map(|it| it.path().read_link())
            .any(|file| file.starts_with(workspace.path("tmp")))
    });
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_value_that_would_fill_the_memory_is_an_error_that_says_so() {
    let (_dir, server) = serve(&[
        sql_tool(
            "joined",
            &format!(
                "select length(group_concat(printf('%9000d', n))) from ({ENDLESS} limit 9000)"
            ),
            "",
        ),
        sql_tool("blob", "select zeroblob(20000000)", ""),
    ]);
    server.try_call("joined", json!({})).assert_error(400, -32603, "32.0 MiB of memory");
    server.try_call("blob", json!({})).assert_error(400, -32603, "A single row is larger");
}

#[test]
fn among_many_tools_each_mistake_is_reported_for_its_own_tool() {
    let tool = |number| {
        let sql = match number {
            250 => "select missing from sqlite_schema",
            700 => "select 1 as a, 2 as a",
            901 => "select :unknown",
            _ => "select 1 as a",
        };
        let lookup = if number % 3 == 0 { "lookup = 'select 1, 1'" } else { "" };
        sql_tool(&format!("t{number}"), sql, lookup)
    };
    let tools: String = (0..1000).map(tool).collect();
    let config = format!("[databases.d]\nsqlite = 'a.db'\ninit = 'a.sql'\n{tools}");
    let workspace = Workspace::new(&[("toolbooth.toml", &config), ("a.sql", "create table t (a)")]);
    let errors = workspace.run(&["call", "t1"]).stderr;
    for message in ["`t250`: no such column", "`t700`: two columns", "`t901` uses `:unknown`"] {
        assert_has(&errors, message);
    }
    assert_eq!(errors.matches("error: `t").count(), 3, "{errors}");
}
