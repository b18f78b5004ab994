//! The ways in which people write a question.

use serde_json::json;

use crate::support::{assert_has, docs_server};

/// The first page must be the best hit for each keyword.
#[track_caller]
fn check(pages: &[&str], keywords: &[&str]) {
    let names: Vec<_> = (0..pages.len()).rev().map(|number| format!("{number}.md")).collect();
    let files: Vec<_> = names.iter().map(String::as_str).zip(pages.iter().copied()).collect();
    let (_dir, server) = docs_server(&files);
    for keyword in keywords {
        assert_eq!(server.paths(keyword).first(), Some(&names[0]), "{keyword}");
    }
}

#[test]
fn width_case_and_accents_do_not_matter() {
    check(&["パスワードとAPIキー", "パスポート"], &["ﾊﾟｽﾜｰﾄﾞ", "ａｐｉ", "ＡＰＩキー"]);
    check(&["ﾃﾞｰﾀﾍﾞｰｽのＵＲＬ", "ベースアップ"], &["データベース", "url"]);
    check(&["Le résumé du café à Zürich", "Tea"], &["resume", "CAFÉ", "cafe\u{301}", "zurich"]);
}

#[test]
fn chinese_and_korean_are_searched() {
    check(&["请在三十天内提交报销申请。", "请在周五前提交周报。"], &["如何申请报销？", "报销"]);
    check(
        &["출장비는 다음 달까지 정산해야 합니다.", "휴가는 미리 신청해야 합니다."],
        &["출장비 정산은 언제까지인가요?", "정산"],
    );
}

#[test]
fn an_identifier_is_found_by_its_words_and_ranks_first_by_itself() {
    let long =
        format!("{} Call getExpenseSummary.", "Other matters are dealt with here. ".repeat(80));
    check(&[&long, "Nothing"], &["expense summary", "get_expense_summary", "getexpensesummary"]);
    let rivals = [
        "# Get the expense summary\nGet an expense summary.",
        "get_expense_summary getExpenseSummaries",
    ];
    check(&[&long, rivals[0], rivals[1]], &["getExpenseSummary", "getExpenseSummary()"]);
}

#[test]
fn codes_and_names_beat_their_parts() {
    check(
        &["It fails with ERR_CONN_RESET now and then.", "reset conn err, ERR_CONN_REFUSED"],
        &["ERR_CONN_RESET", "why ERR_CONN_RESET?", "ＥＲＲ＿ＣＯＮＮ＿ＲＥＳＥＴ"],
    );
    check(&["error[E0382]: a moved value", "error[E0383]"], &["E0382", "error e0382"]);
    check(&["Set max-age in the header.", "# Max age\nThe max age."], &["max-age"]);
    check(&["We write C++ here.", "We write C, and C#."], &["C++"]);
    check(&["Add a WHERE clause.", "Add a limit."], &["where"]);
}

#[test]
fn a_quoted_phrase_must_stand_as_written() {
    let (_dir, server) = docs_server(&[
        (
            "a.md",
            "# One\nConnection and peer.\n# Two\nThe connection was reset by the\npeer. 経費の精算期限",
        ),
        ("b.md", "The peer reset the connection by hand. 精算の期限"),
    ]);
    for keyword in ["\"reset by the peer\"", "“Reset by the peer” connection", "\"精算期限\""]
    {
        assert_eq!(server.paths(keyword), ["a.md"], "{keyword}");
        assert_eq!(server.search(keyword)["hits"][0]["section"], "Two");
    }
    let absent = server.search("\"peer connection\"");
    assert_eq!(absent["hits"], json!([]));
    assert_has(&absent["hint"], "without the quotes");
    let loosened = server.search("hand \"peer connection\"");
    assert_eq!(loosened["hits"][0]["path"], "b.md");
    assert_has(&loosened["hint"], "No document has that exact phrase");
}

#[test]
fn other_punctuation_is_never_syntax() {
    check(
        &["badger", "otter"],
        &[
            "-badger",
            "title:badger",
            "(badger",
            "badger*",
            "badger^2~",
            "\"badger",
            "NOT badger",
            "[badger TO \\",
            "\"\" badger",
            "\0badger",
        ],
    );
}

#[test]
fn a_slip_in_a_long_word_is_corrected_and_reported() {
    let (_dir, server) = docs_server(&[
        ("a.md", "Encryption of volumes"),
        ("b.md", "A vacation, not a vocation. Cats."),
    ]);
    for slip in ["encrpytion", "Encryptoin", "encyption", "encrryption", "enkryption"] {
        let result = server.search(&format!("about {slip}?"));
        assert_eq!(
            (&result["hits"][0]["path"], &result["corrected"]),
            (&json!("a.md"), &json!({slip: "encryption"}))
        );
    }
    for keyword in ["vocation", "cots", "\"enkryption\""] {
        assert_eq!(server.search(keyword).get("corrected"), None, "{keyword}");
    }
}

#[test]
fn five_hits_fit_in_about_3_kb_in_the_documents_own_spelling() {
    let english = "The Badger's sett is dug DEEP into the hill by the whole family. ".repeat(40);
    let japanese =
        format!("# 旅費と交通費の精算の手順\n{}", "ﾀｸｼｰ代の精算には領収書が必要です。".repeat(80));
    let names: Vec<_> = (0..6)
        .flat_map(|n| [format!("wildlife/page-{n}.md"), format!("社内規程/旅費規程{n}.md")])
        .collect();
    let files: Vec<_> = names
        .iter()
        .map(|name| (&**name, if name.is_ascii() { &*english } else { &*japanese }))
        .collect();
    let (_dir, server) = docs_server(&files);
    for (keyword, spelling) in
        [("deep badgers", "The Badger's sett is dug DEEP"), ("タクシー", "ﾀｸｼｰ代の精算")]
    {
        let result = server.search(keyword);
        assert_eq!(result["matches"], 5);
        assert!(result.to_string().len() < 3200, "{}", result.to_string().len());
        assert_has(&result["hits"][4]["snippet"], spelling);
    }
}

#[test]
fn a_word_in_hiragana_is_found_beside_one_in_kanji() {
    check(
        &["はさみは引き出しにあります。", "のりは棚にあります。"],
        &["はさみの場所", "場所 はさみ"],
    );
}

#[test]
fn a_phrase_stays_in_its_paragraph_and_an_absent_name_is_reported() {
    let (_dir, server) = docs_server(&[("a.md", "It was reset.\n\nBy peer review.")]);
    assert_eq!(server.search("\"reset by peer\"")["matches"], 0);
    assert_has(&server.search("PEER_RESET")["hint"], "No document has that exact name");
}
