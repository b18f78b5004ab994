//! `docs_read`.

use serde_json::json;

use crate::support::{assert_has, column, docs_server};

const PAGE: &str =
    "# Guide\nIntro\n## Set up<a name=\"Setup_1\"></a>\nOne\n### Linux\nTwo\n## Use\nThree\n";

#[test]
fn a_section_comes_with_its_subsections_and_no_more() {
    let (_dir, server) = docs_server(&[("a.md", PAGE)]);
    for name in ["set-up", "Setup_1", "Set%20up"] {
        let text = "## Set up<a name=\"Setup_1\"></a>\nOne\n### Linux\nTwo\n";
        assert_eq!(server.read(&format!("docs://docs/a.md#{name}"))["text"], text);
    }
    assert_eq!(server.read("docs://docs/a.md")["text"], PAGE);
    assert_eq!(server.read("a.md#use")["text"], "## Use\nThree\n");
}

#[test]
fn what_does_not_exist_is_not_found() {
    let (_dir, server) = docs_server(&[("a.md", PAGE)]);
    for uri in ["docs://docs/b.md", "docs://other/a.md", "docs://docs", "docs://docs/a.md#!"] {
        assert_eq!(server.read(uri)["outcome"], "NOT_FOUND", "{uri}");
    }
    let wrong_section = server.read("docs://docs/a.md#install");
    assert_eq!(
        column(&wrong_section["outline"], "section"),
        ["#guide", "#set-up", "#linux", "#use"]
    );
    server
        .try_call("docs_read", json!({"uri": "https://a.test/a.md"}))
        .assert_error(400, -32602, "docs://");
    server.try_call("docs_read", json!({"uri": "a.md", "offset": 999})).assert_error(
        400,
        -32602,
        "past the end",
    );
}

#[test]
fn a_long_page_comes_whole_in_capped_parts_the_first_with_its_outline() {
    let page: String =
        (0..5).map(|n| format!("## Part {n}\n{}\n", "精算 \"q\" 😀\t".repeat(900))).collect();
    let (_dir, server) = docs_server(&[("a.md", &page)]);
    let (mut text, mut offset) = (String::new(), Some(0));
    while let Some(at) = offset {
        let part = server.call("docs_read", json!({"uri": "docs://docs/a.md", "offset": at}));
        assert!(part.to_string().len() < 16_200);
        assert_eq!(part["outline"].as_array().map(Vec::len), (at == 0).then_some(5));
        text += part["text"].as_str().unwrap();
        offset = part["next_offset"].as_u64();
    }
    assert_eq!(text, page);
}

#[test]
fn a_hit_deep_in_a_long_text_leads_to_its_passage() {
    let filler = "Nothing of note happens on this line.\n".repeat(3000);
    let (_dir, server) =
        docs_server(&[("log.txt", &format!("{filler}A badger appears.\n{filler}"))]);
    let uri = server.search("badger")["hits"][0]["uri"].clone();
    assert_has(&server.read(uri.as_str().unwrap())["text"], "A badger appears.");
}

#[test]
fn awkward_file_names_work_encoded_or_not() {
    let names = ["a b#1.md", "100%25.md", "手順/申請.md", "cafe\u{301}.md"];
    let (_dir, server) = docs_server(&names.map(|name| (name, "badger")));
    let result = server.search("badger");
    assert_eq!(result["matches"], 4);
    for uri in column(&result["hits"], "uri")
        .into_iter()
        .chain(["docs://docs/手順/申請.md", "docs://docs/café.md"])
    {
        assert_eq!(server.read(uri)["text"], "badger", "{uri}");
    }
}
