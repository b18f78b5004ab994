use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Analyzer, Initials, stem};

fn check(text: &str, expected: &str) {
    let mut options = Vec::new();
    Analyzer::default().tokens(text, |token| options.push(token.term.to_owned()));
    assert_eq!(options.join(" "), expected, "{text}");
}

#[test]
fn latin_words_are_stemmed_and_lose_their_accents() {
    check("Encrypting the volumes.", "encrypt the volum");
    check("Café cafe\u{301} Straße ＡＰＩ Lambda™", "cafe cafe strass api lambda");
}

#[test]
fn a_name_gives_its_parts_and_itself() {
    check("getHTTPServer", "gethttpserv get http server =gethttpserver");
    check("ERR_CONN_RESET E0382", "err conn reset =err_conn_reset e0382");
    check("max-age now--later APIs", "max age =max-age now later api");
    check("C++ C# a+b", "c =c++ c =c# a b");
}

#[test]
fn japanese_gives_pairs_and_single_kanji() {
    check("精算する", "精 精算 算 算す する");
    check("ｶﾞｲﾄﾞ", "ガイ イド");
    check("精\n算\n\n書", "精 精算 算 書");
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn tokens_point_into_the_text_in_order(text in r"(\PC|[aA_\-+ \nｶﾞ精㈱\u{301}]){0,60}") {
        let mut last = 0;
        Analyzer::default().tokens(&text, |token| {
            assert!(text.get(token.span).is_some_and(|written| !written.is_empty()));
            assert!(!token.term.is_empty() && !token.term.contains(char::is_whitespace));
            assert!((last..=last + 2).contains(&token.position));
            last = token.position;
        });
    }

    #[test]
    fn a_tab_separates_words_as_a_space_does(
        text in r"(the|Dogs|IT|v|3|[aB_.,:+\- \n精³]| | ){0,40}",
    ) {
        let tokens = |text: &str| {
            let mut tokens = Vec::new();
            Analyzer::default().tokens(text, |token| tokens.push(format!("{token:?}")));
            tokens
        };
        prop_assert_eq!(tokens(&text), tokens(&text.replace(' ', "\t")));
    }

    #[test]
    fn a_word_starts_as_its_stem_does(
        word in "[abdeiloty]{1,5}(ying|ies|ied|bility|ational|ency|ably|ivity|ogist|ing|eed|ly|y|s){0,2}",
    ) {
        prop_assert!(Initials::of_stems([&*stem(&word).0].into_iter()).admit(word.as_bytes()));
    }
}
