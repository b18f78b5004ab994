//! `docs_search`.

use serde_json::json;

use crate::support::{Workspace, assert_has, column, docs_server, eventually};

const HANDBOOK: &[(&str, &str)] = &[
    (
        "travel.md",
        "# Travel\n\nBook trains early.\n\n## Claiming expenses\n\nSubmit receipts within 30 days of the trip.\n\n## Hotels\n\nThe cap is 150 euros a night.\n",
    ),
    (
        "it/vpn.mdx",
        "---\ntitle: Remote access\n---\nimport Note from './note'\n\n<Note>\nRestart the VPN client when it times out.\n</Note>\n",
    ),
    ("it/printers.txt", "The printer on floor two jams in humid weather.\n"),
    ("経費.md", "# 経費\n\n## 精算の期限\n\n交通費の精算は、翌月の五日までに申請してください。\n"),
    ("給与.md", "# 給与\n\n残業代の計算は、月末に行います。\n"),
];

#[test]
fn a_question_finds_the_section_that_answers_it() {
    let (_dir, server) = docs_server(HANDBOOK);
    let hit = json!({
        "uri": "docs://docs/travel.md#claiming-expenses",
        "path": "travel.md",
        "title": "Travel",
        "section": "Claiming expenses",
        "snippet": "Submit receipts within 30 days of the trip.",
    });
    assert_eq!(
        server.search("When do I have to submit a receipt?"),
        json!({"matches": 1, "sample": "Travel", "hits": [hit]})
    );
    let section = server.read(hit["uri"].as_str().unwrap());
    let text = "## Claiming expenses\n\nSubmit receipts within 30 days of the trip.\n\n";
    assert_eq!(section, json!({"outcome": "FOUND", "text": text}));
}

#[test]
fn markdown_mdx_and_text_are_searched_in_both_languages() {
    let (_dir, server) = docs_server(HANDBOOK);
    assert_eq!(server.search("vpn timed out")["sample"], "Remote access");
    assert_eq!(server.paths("jammed printers"), ["it/printers.txt"]);
    assert_eq!(server.paths("交通費はいつまでに精算すればいいですか？")[0], "経費.md");
    assert_eq!(server.paths("精算"), ["経費.md"]);
    let uri = server.search("精算")["hits"][0]["uri"].clone();
    assert_has(&server.read(uri.as_str().unwrap())["text"], "## 精算の期限");
}

#[test]
fn no_hit_is_an_empty_list_with_a_hint() {
    let (_dir, server) = docs_server(HANDBOOK);
    for keyword in ["What is a quasar?", "?!", "宇宙について教えてください", "import"]
    {
        let result = server.search(keyword);
        assert_eq!(
            (&result["matches"], &result["hits"], result.get("sample")),
            (&json!(0), &json!([]), None)
        );
        assert_has(&result["hint"], "Try others");
    }
}

#[test]
fn the_snippet_is_the_matching_passage_of_a_long_section() {
    let filler = "Nothing of note happens in this sentence. ".repeat(60);
    let (_dir, server) =
        docs_server(&[("a.md", &format!("{filler}The Badger lives in a **sett**. {filler}"))]);
    let result = server.search("where do badgers live");
    let snippet = result["hits"][0]["snippet"].as_str().unwrap();
    assert!(
        snippet.starts_with("The Badger lives in a sett. Nothing") && snippet.len() < 600,
        "{snippet}"
    );
}

#[test]
fn collections_are_searched_together_or_alone() {
    let workspace = Workspace::new(&[
        ("a/docs/x.md", "badger badger"),
        ("b/docs/x.md", "one badger among other words"),
    ]);
    let server = workspace.serve(&["--docs", "a/docs", "--docs", "b/docs/"]);
    assert_eq!(
        column(&server.search("badger")["hits"], "uri"),
        ["docs://docs/x.md", "docs://docs-2/x.md"]
    );
    let second = server.call("docs_search", json!({"keyword": "badger", "collection": "docs-2"}));
    assert_eq!(column(&second["hits"], "uri"), ["docs://docs-2/x.md"]);
    server.try_call("docs_read", json!({"uri": "x.md"})).assert_error(
        400,
        -32602,
        "Several collections",
    );
}

#[test]
fn an_early_search_never_answers_from_half_an_index() {
    let workspace = Workspace::new(&[(
        "toolbooth.toml",
        "[docs.d]\npath = 'docs'\n[limits]\ncall_seconds = 0.05",
    )]);
    for number in 0..400 {
        let marker = if number % 399 == 0 { "badger" } else { "" };
        workspace.write(&format!("docs/{number:03}.md"), "many plain words ".repeat(200) + marker);
    }
    let server = workspace.serve(&[]);
    assert_eq!(server.get("/healthz").status, 200);
    eventually("a search is answered", || {
        let was_ready = server.get("/readyz").status == 200;
        let reply = server.try_call("docs_search", json!({"keyword": "badger"})).json();
        match reply.get("result") {
            Some(result) => assert_eq!(column(&result["hits"], "path"), ["000.md", "399.md"]),
            None if reply.to_string().contains("is under way") => assert!(!was_ready),
            None => assert_eq!(reply["error"]["code"], -32603),
        }
        reply.get("result").is_some()
    });
    assert_eq!(server.get("/readyz").status, 200);
}

#[test]
fn the_end_of_a_huge_page_and_the_last_of_many_files_are_found() {
    let filler = "<!-- ".to_owned() + &"x".repeat(3 << 20) + " -->";
    let page = format!("# A\n\n{filler}\n\n## End\n\nA red zeppelin. 飛行船です。");
    let page = page + "\n\n## APIz\n\n設定を変える。";
    let workspace = Workspace::new(&[("d/a.md", &page), ("d/z.md", "A zeppelin, red.")]);
    (0..4200).for_each(|number| workspace.write(&format!("d/m{number}.bin"), ""));
    let server = workspace.serve(&["--docs", "d"]);
    assert_eq!([server.paths("\"red zeppelin\""), server.paths("飛行船")], [["a.md"]; 2]);
    assert_eq!(server.paths("zeppelin").len(), 2);
    // A phrase does not run from a heading into its text.
    assert!(server.paths("\"APIz の 設定\"").is_empty());
}

#[test]
fn the_best_of_many_pages_come_first_wherever_they_are_and_ties_go_by_path() {
    let page = |number| match number {
        150 | 299 => "A walrus, a walrus.",
        _ => "A walrus, a seal.",
    };
    let paths: Vec<_> = (0..300).map(|number| format!("p{number:03}.md")).collect();
    let files: Vec<_> = (0..).zip(&paths).map(|(number, path)| (&**path, page(number))).collect();
    let (_workspace, server) = docs_server(&files);
    assert_eq!(server.paths("walrus"), [&paths[150..=150], &paths[299..], &paths[..18]].concat());
}
