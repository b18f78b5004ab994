//! Tells the language of a text, and which pages of a collection are translations of each other.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::index::Entry;
use crate::text::Class;

/// How many words of a text are looked at.
const SAMPLED_WORDS: usize = 200;
/// For each language in Latin letters, its common words that are rare in the others.
const WORDS: [(&str, &str); 19] = [
    (
        "en",
        "the and of is are you your for with this that how what can be by or from it when must to",
    ),
    ("de", "der das und ist nicht sie ein eine mit für auf den dem wie ich wird werden oder zu im"),
    ("fr", "le les et est une des du vous dans sur avec pas je sont au aux ce votre être quel"),
    ("es", "el los las es cómo qué puede pero sus más está usted cuándo según también sin"),
    ("pt", "não uma você é são ao dos em pode seu um os"),
    ("it", "il gli che di è della sono delle nel alla questo dei degli può anche"),
    ("nl", "het een van niet voor zijn op hoe wordt ik naar uw"),
    ("sv", "och är att för inte hur på ett av"),
    ("da", "af hvad nogle meget efter mellem være blive bruge"),
    ("no", "hva noen mye etter mellom bli bruke å"),
    ("fi", "että jos kun sekä voit tämä ovat miten"),
    ("hu", "és egy hogy nem vagy az"),
    ("ro", "și în pentru sau cu să"),
    ("pl", "się nie jest że jak dla oraz przez"),
    ("cs", "jsou nebo které také při můžete jako"),
    ("hr", "su ili koji kako što nije biti može"),
    ("tr", "ve bir için bu ile nasıl olarak"),
    ("id", "yang untuk dengan ini tidak anda dari"),
    ("vi", "của và là các không được bạn"),
];
/// The languages that are told by their script, each with the one that stands for that script.
const SCRIPTS: [(&str, &str); 11] = [
    ("ja", "ja"),
    ("ko", "ko"),
    ("zh", "zh"),
    ("ru", "ru"),
    ("uk", "ru"),
    ("ar", "ar"),
    ("fa", "ar"),
    ("he", "he"),
    ("el", "el"),
    ("hi", "hi"),
    ("th", "th"),
];
/// The codes that are rarely anything else, unlike `hr` and `it`.
const PLAIN_CODES: [&str; 6] = ["en", "de", "fr", "es", "pt", "nl"];
/// The length of a code such as `zh-Hans`.
const MAX_CODE_BYTES: usize = 7;
/// Where Docusaurus keeps the translations of `docs/`, after `i18n/` and the language.
const DOCUSAURUS_DOCS: &str = "docusaurus-plugin-content-docs/current/";

static LANGUAGES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    WORDS
        .iter()
        .flat_map(|(language, words)| words.split(' ').map(|word| (word, *language)))
        .collect()
});

/// A language's code of two letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Language([u8; 2]);

impl From<&str> for Language {
    fn from(code: &str) -> Self {
        Self(code.as_bytes().try_into().unwrap_or_default())
    }
}

impl Deref for Language {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

/// Returns the language that a page is shown to be in. An English page may well have a foreign
/// name or a stray word, so any other language in Latin letters needs two signs.
pub fn of_page(text: &str) -> Option<&'static str> {
    let language = detect(text)?;
    let is_own = |word: &&str| LANGUAGES.get(word) == Some(&language);
    let own: HashSet<_> = words(text).filter(is_own).collect();
    let has_accent =
        words(text).any(|word| !word.is_ascii() && word.starts_with(char::is_lowercase));
    let is_by_script = SCRIPTS.iter().any(|(_, it)| *it == language);
    (language == "en" || is_by_script || own.len() + usize::from(has_accent) >= 2)
        .then_some(language)
}

/// Returns the language that a text is most likely in, or `None` if it gives no sign.
pub fn detect(text: &str) -> Option<&'static str> {
    let mut scores = HashMap::<_, usize>::new();
    for word in words(text) {
        let scripts = word.chars().filter_map(script);
        scripts.for_each(|language| *scores.entry(language).or_default() += 1);
        // A word in capitals is a name, such as `IT`.
        if word.len() <= 9 && (word.len() == 1 || word.contains(char::is_lowercase)) {
            let language = LANGUAGES.get(&*word.to_lowercase());
            language.into_iter().for_each(|language| *scores.entry(language).or_default() += 2);
        }
    }
    if scores.contains_key("ja") {
        let kanji = scores.remove("zh").unwrap_or_default();
        *scores.entry("ja").or_default() += kanji;
    }
    scores.into_iter().max_by_key(|(language, score)| (*score, *language)).map(|(it, _)| it)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).take(SAMPLED_WORDS)
}

/// Returns what [`detect`] gives for the language of a code such as `ja` or `pt-BR`.
pub fn of_code(code: &str) -> Option<&'static str> {
    if !matches!(code.len(), 2 | 5..=MAX_CODE_BYTES) {
        return None;
    }
    let (language, region) = code.split_once(['-', '_']).unwrap_or((code, "any"));
    (language.len() == 2 && (2..=4).contains(&region.len())).then_some(())?;
    let mut known = WORDS.iter().map(|(it, _)| (*it, *it)).chain(SCRIPTS);
    known.find(|(known, _)| known.eq_ignore_ascii_case(language)).map(|(_, it)| it)
}

/// Fills in each page's `translations` and `language`. Pages are translations if their paths differ
/// only in a language's code, and their texts bear that out. A code alone may be a department's or
/// a country's.
pub fn link_translations(pages: &mut [Entry]) {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for (index, page) in pages.iter().enumerate() {
        if let Some((path, code)) = without_code(&page.path) {
            groups.entry(path).or_default().push((index, code));
        }
    }
    for (path, members) in groups {
        let detected = |index: usize| pages[index].detected.as_deref();
        // Chinese characters alone may be Japanese too.
        let is_proven = |(index, code): &(usize, &str)| {
            detected(*index) == Some(code) || (detected(*index), *code) == (Some("zh"), "ja")
        };
        let is_possible = |(index, code): &(usize, &str)| {
            detected(*index).is_none() && PLAIN_CODES.contains(code)
        };
        let original = pages.binary_search_by(|page| (*page.path).cmp(&path)).ok();
        let original =
            original.map(|index| (index, detected(index).and_then(of_code).unwrap_or("en")));
        let original =
            original.filter(|(_, language)| members.iter().all(|(_, code)| code != language));
        let is_foreign = |member: &(usize, &str)| member.1 != "en" && is_proven(member);
        if !members.iter().chain(&original).any(is_foreign) {
            continue;
        }
        let members = members.iter().filter(|it| is_proven(it) || is_possible(it)).chain(&original);
        let members: Vec<_> = members.copied().collect();
        let mut all: Vec<_> = members.iter().map(|(index, _)| *index).collect();
        all.sort_unstable();
        for (index, language) in members.into_iter().filter(|_| all.len() > 1) {
            pages[index].translations = all[..].into();
            pages[index].language = Some(language.into());
        }
    }
}

/// Takes the language out of `a.ja.md` or `ja/a.md`.
fn without_code(path: &str) -> Option<(String, &'static str)> {
    let (stem, extension) = path.rsplit_once('.')?;
    let suffixed = [b'.', b'_', b'-'].into_iter().find_map(|mark| {
        let length = stem.bytes().rev().take(MAX_CODE_BYTES + 1).position(|byte| byte == mark)?;
        let (stem, code) = (&stem[..stem.len() - length - 1], &stem[stem.len() - length..]);
        let code = of_code(code).filter(|_| !code.contains('/'))?;
        Some((format!("{stem}.{extension}"), code))
    });
    suffixed.or_else(|| {
        let (folders, name) = path.rsplit_once('/')?;
        // In `en/hr/` and in `hr/en/`, the department is the less likely one.
        let codes = (0..).zip(folders.split('/')).filter_map(|(at, it)| Some((at, of_code(it)?)));
        let (at, code) =
            codes.min_by_key(|(at, code)| (["hr", "it", "cs", "id"].contains(code), *at))?;
        let mut folders: Vec<_> = folders.split('/').collect();
        folders.remove(at);
        let path = [&folders[..], &[name]].concat().join("/");
        Some((path.replacen(&format!("i18n/{DOCUSAURUS_DOCS}"), "docs/", 1), code))
    })
}

fn script(c: char) -> Option<&'static str> {
    match c {
        _ if c.is_ascii() => None,
        '\u{370}'..='\u{3ff}' => Some("el"),
        '\u{400}'..='\u{4ff}' => Some("ru"),
        '\u{590}'..='\u{5ff}' => Some("he"),
        '\u{600}'..='\u{6ff}' => Some("ar"),
        '\u{900}'..='\u{97f}' => Some("hi"),
        _ => match Class::of(c) {
            Class::Hiragana | Class::Katakana => Some("ja"),
            Class::Han => Some("zh"),
            Class::Hangul => Some("ko"),
            Class::SoutheastAsian => Some("th"),
            Class::Word | Class::Other => None,
        },
    }
}
