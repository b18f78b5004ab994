//! `toolbooth init` drafts a config that works, and that offers nothing it should not.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::support::{Workspace, assert_has};

/// What it printed, and the config, which has passed `check` with no warning.
fn init(workspace: &Workspace) -> (String, String) {
    let done = workspace.run(&["init"]);
    assert_eq!((done.code, &*done.stderr), (0, ""));
    let (config, check) = (workspace.read("toolbooth.toml"), workspace.run(&["check"]));
    assert_eq!((check.code, &*check.stderr), (0, ""), "{config}");
    (done.stdout, config)
}

fn call(workspace: &Workspace, arguments: &[&str]) -> Value {
    let done = workspace.run(&[&["call"], arguments].concat());
    serde_json::from_str(&done.stdout).expect(&done.stderr)
}

fn tools(config: &str) -> Vec<&str> {
    config.lines().filter_map(|line| line.strip_prefix("[tools.")?.strip_suffix(']')).collect()
}

fn database(workspace: &Workspace, path: &str, sql: &str) {
    rusqlite::Connection::open(workspace.path(path)).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn the_steps_of_the_manual_work() {
    let page = include_str!("../../docs/getting-started.md");
    let workspace = Workspace::new(&[]);
    for line in page.lines().filter_map(|line| line.strip_prefix("printf '")) {
        let (text, path) = line.split_once("' > ").unwrap();
        workspace.write(path, text.replace("\\n", "\n"));
    }
    let (said, config) = init(&workspace);
    assert_has(&said, "toolbooth check\n  toolbooth call find_orders order_id=VALUE\n");
    assert_has(&config, page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap());
    assert!(!config.contains("ORD-1") && !config.contains("shipped"), "{config}");
    let steps = page.lines().filter_map(|line| line.strip_prefix("toolbooth ")?.split_once(" # "));
    assert_eq!(steps.clone().count(), 3);
    for (command, expected) in steps {
        assert_has(workspace.run(&command.split_whitespace().collect::<Vec<_>>()).stdout, expected);
    }
}

#[test]
fn an_empty_folder_gets_the_manual() {
    let workspace = Workspace::new(&[]);
    assert_has(init(&workspace).0, "the manual");
    assert_has(call(&workspace, &["docs_search", "keyword=init"]), "getting-started.md");
}

#[test]
fn it_never_overwrites() {
    let workspace = Workspace::new(&[("my team/a.csv", "id,n\n1,2\n")]);
    assert_has(workspace.run(&["init", "my team"]).stdout, "  cd ");
    assert_has(workspace.read("my team/toolbooth.toml"), "a = \"a.csv\"");
    workspace.write("my team/toolbooth.toml", "mine");
    for (folder, cause) in [("my team", "already there"), ("none", "does not exist")] {
        let done = workspace.run(&["init", folder]);
        assert_eq!(done.code, 2);
        assert_has(done.stderr, cause);
    }
    assert_eq!(workspace.read("my team/toolbooth.toml"), "mine");
}

#[test]
fn names_of_files_and_their_columns_stay_text() {
    let workspace = Workspace::new(&[
        ("${HOME} {{ it's }}.csv", "{{ x }},${PATH},\"a \"\"b\"\"\"\nk,1,2\n"),
        ("2026 sales.tsv", "1st\t2025\nEast\t5\n"),
        ("a/order.jsonl", "{\"in\": 7}\n"),
        ("order.csv", "select,order,from\nx,1,10\ny,2,9\nz,3,soon\n"),
        ("社員.csv", "氏名,社員番号\n山田,007\n"),
        ("部署.json", r#"[{"名前": "総務"}]"#),
    ]);
    init(&workspace);
    for (arguments, row) in [
        (["find_home_it_s", "x=k"], json!({"x": "k", "path": 1, "a_b": 2})),
        (["find_table_2026_sales", "key_1st=East"], json!({"1st": "East", "2025": 5})),
        (["find_order", "select=z"], json!({"select": "z", "order": 3, "from": "soon"})),
        (["find_order_2", "in=7"], json!({"in": 7})),
        (["find_table", "key=007"], json!({"氏名": "山田", "社員番号": "007"})),
        (["find_table_2", "key=総務"], json!({"名前": "総務"})),
    ] {
        assert_eq!(call(&workspace, &arguments)["row"], row, "{arguments:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_name_with_a_line_break_adds_nothing_to_the_config() {
    let workspace = Workspace::new(&[("a\"\\\n[files]\n\u{1b}.csv", "id,n\n1,2\n"), ("a.md", "A")]);
    workspace.write("[a]*\\\n token.txt", "SECRETMARK");
    let (said, config) = init(&workspace);
    assert!(!said.contains('\u{1b}'));
    assert!(!config.parse::<toml::Table>().unwrap().contains_key("files"));
    assert_eq!(call(&workspace, &["find_a_files", "id=1"])["row"]["n"], 2);
    assert_eq!(call(&workspace, &["docs_search", "keyword=SECRETMARK"])["hits"], json!([]));
}

#[test]
fn a_database_is_looked_up_by_its_keys_and_left_unchanged() {
    let workspace = Workspace::new(&[("lines.csv", "order id,n\nA,1\nA,1\n")]);
    let sql = r#"
        create table lines("注文" text, "行" integer, photo blob, primary key("注文", "行"));
        insert into lines values ('A', 1, x'00'), ('A', 2, null);
        create table "we""ird {{ t }}"(note, ":a 'b' ""c""" unique);
        insert into "we""ird {{ t }}" values ('n', 5);
        create table empty(id integer primary key autoincrement, n as (1));
        create view latest as select * from lines;"#;
    database(&workspace, "data.db", sql);
    let before = std::fs::read(workspace.path("data.db")).unwrap();
    let (said, config) = init(&workspace);
    assert_eq!(tools(&config), ["find_empty", "find_lines", "find_we_ird_t", "find_lines_2"]);
    assert_has(said, "latest in data.db: it is a view");
    let line = call(&workspace, &["find_lines", "key=A", "key_2=2"]);
    assert_eq!(line["row"], json!({"注文": "A", "行": 2}));
    assert_eq!(call(&workspace, &["find_we_ird_t", "a_b_c=5"])["row"]["note"], "n");
    assert_eq!(call(&workspace, &["find_empty", "id=1"])["outcome"], "NOT_FOUND");
    assert_eq!(call(&workspace, &["find_lines_2", "order_id=A"])["count"], 2);
    assert_eq!(std::fs::read(workspace.path("data.db")).unwrap(), before);
}

#[test]
fn each_sheet_of_a_workbook_is_a_table() {
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: &str, kind: &str, to: &str| {
        format!(r#"<Relationship Id="{id}" Type="{kinds}/{kind}" Target="{to}.xml"/>"#)
    };
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, tag: &str, inner: String| {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        write!(archive, r#"<{tag} xmlns:r="{kinds}">{inner}</{tag}>"#).unwrap();
    };
    let (mut sheets, mut links) = (String::new(), String::new());
    for name in ["East", "West", "Passwords"] {
        sheets += &format!(r#"<sheet name="{name}" r:id="{name}"/>"#);
        links += &link(name, "worksheet", &format!("worksheets/{name}"));
        let rows = ["city", name].map(|text| format!(r#"<row><c t="str"><v>{text}</v></c></row>"#));
        let rows = format!("<sheetData>{}</sheetData>", rows.concat());
        add(&format!("xl/worksheets/{name}.xml"), "worksheet", rows);
    }
    add("xl/workbook.xml", "workbook", format!("<sheets>{sheets}</sheets>"));
    add("xl/_rels/workbook.xml.rels", "Relationships", links);
    add("_rels/.rels", "Relationships", link("r", "officeDocument", "xl/workbook"));
    let workspace = Workspace::new(&[]);
    workspace.write("shops.xlsx", archive.finish().unwrap().into_inner());
    assert_eq!(tools(&init(&workspace).1), ["find_shops_east", "find_shops_west"]);
    assert_eq!(call(&workspace, &["find_shops_west", "city=West"])["outcome"], "FOUND");
}

#[test]
fn secrets_and_the_files_of_programs_are_not_offered() {
    let rows = r#"[{"id": "SECRETMARK"}]"#;
    let workspace = Workspace::new(&[
        (".gitignore", "ignored*"),
        ("reset-your-password.md", "Ask the desk."),
        ("users.json", r#"[{"id": 1, "Password": "x", "name": "Ann", "auth": {"token": "y"}}]"#),
    ]);
    let unseen = [".hidden.json", "ignored.json", "ignored.md"];
    let named = ["credentials.json", "db-password.txt", "package.json", "pnpm-lock.json"];
    let within = ["web/node_modules/a/b.json", "web/node_modules/a.md", "secrets/a.md"];
    unseen.iter().chain(&named).chain(&within).for_each(|path| workspace.write(path, rows));
    database(&workspace, "app.sqlite", "create table api_tokens(id); create table t(secret)");
    let (said, config) = init(&workspace);
    assert_eq!(tools(&config), ["find_users"]);
    assert_eq!(call(&workspace, &["find_users", "id=1"])["row"], json!({"id": 1, "name": "Ann"}));
    assert_eq!(call(&workspace, &["docs_search", "keyword=SECRETMARK"])["hits"], json!([]));
    assert_has(call(&workspace, &["docs_search", "keyword=desk"]), "reset-your-password.md");
    named.iter().for_each(|path| assert_has(&said, &format!("  {path}: it")));
    assert_has(&said, "`password`, `auth` of users.json: may be secret");
    assert!(unseen.iter().all(|path| !said.contains(path)), "{said}");
}

#[test]
fn a_file_that_cannot_be_loaded_is_named_with_its_cause() {
    let faulty = [
        ("quote.csv", "a,b\n\"1,2\n3,4\n", "row 2 opens a quote"),
        ("twice.csv", "Id,ID\n1,2\n", "its header has both"),
        ("bare.csv", "E-1,CELLMARK\nE-2,b\n", "its first row looks like data"),
        ("settings.json", "{\"a\": 1}", "it must be an array"),
        ("none.json", "[]", "it has no rows"),
        ("book.xlsx", "text", "it is damaged"),
        ("text.db", "This is not a database, though it is named as one.", "file is not a database"),
    ];
    let workspace = Workspace::new(&[("good.csv", "id,n\n1,2\n")]);
    faulty.iter().for_each(|(path, text, _)| workspace.write(path, text));
    let (said, config) = init(&workspace);
    assert_eq!(tools(&config), ["find_good"]);
    assert!(!config.to_uppercase().contains("CELLMARK"));
    faulty.iter().for_each(|(path, _, cause)| assert_has(&said, &format!("  {path}: {cause}")));
}

#[test]
fn a_huge_folder_gives_a_short_config_of_what_is_near_the_top() {
    let workspace = Workspace::new(&[("top.md", "Text"), ("z.csv", "id\n1\n"), ("a/b/c.md", "")]);
    (0..45).for_each(|n| workspace.write(&format!("a/{n}.csv"), "id\n1\n"));
    (0..20_000).for_each(|n| std::fs::write(workspace.path(&format!("a/b/{n}")), "").unwrap());
    std::fs::File::create(workspace.path("big.csv")).unwrap().set_len(65 << 20).unwrap();
    let (said, config) = init(&workspace);
    assert_eq!((tools(&config)[0], tools(&config).len()), ("find_z", 30));
    assert!(!config.contains("[docs."));
    for part in ["over 20000 files", "big.csv: a first config stops at 64", "and 6 more"] {
        assert_has(&said, part);
    }
}

#[test]
fn a_date_as_key_is_found_however_the_file_spells_it_and_an_audit_trail_is_not_offered() {
    let workspace = Workspace::new(&[
        ("売上.csv", "日付,金額\n2024/1/5,100\n2024/1/6,200\n"),
        ("trail.jsonl", r#"{"audit_format":1,"caller":"key:a"}"#),
    ]);
    let (said, config) = init(&workspace);
    assert_has(said, "it is an audit trail");
    assert_has(config, "Names have to be ASCII");
    assert_eq!(call(&workspace, &["find_table", "key=2024-01-05"])["row"]["金額"], 100);
}
