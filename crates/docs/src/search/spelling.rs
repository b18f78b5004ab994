//! Corrects a one-letter typo in a long query word that occurs in no document.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};
use tantivy::Term;

use super::corpus::Corpus;
use super::query::QUOTES;
use crate::index::FIELDS;
use crate::text::{Analyzer, Kind};

/// The lengths of the words to correct. A shorter word is one edit away from too many others.
const LENGTHS: RangeInclusive<usize> = 6..=40;
/// The most words to try. A query with more unknown words is not about these documents.
const MAX_TRIED: usize = 4;

/// Returns the corrected query, and a map from each changed word to its replacement.
pub fn correct(
    keyword: &str,
    corpus: &Corpus,
    analyzer: &mut Analyzer,
) -> tantivy::Result<(String, Map<String, Value>)> {
    let mut words = Vec::new();
    analyzer.tokens(keyword, |token| {
        let is_lowercase = token.word.bytes().all(|byte| byte.is_ascii_lowercase());
        if token.kind == Kind::Word && LENGTHS.contains(&token.word.len()) && is_lowercase {
            let stem = Term::from_field_text(FIELDS.page, token.term);
            words.push((stem, token.word.to_owned(), token.span));
        }
    });
    let (mut corrected, mut changes) = (String::new(), Map::new());
    let (mut copied, mut tried) = (0, 0);
    for (stem, word, span) in words {
        let is_quoted = || keyword[..span.start].matches(QUOTES).count() % 2 == 1;
        if tried == MAX_TRIED || span.start < copied || corpus.frequency(&stem)? > 0 || is_quoted()
        {
            continue;
        }
        tried += 1;
        if let Some(meant) = commonest(neighbours(&word), corpus)? {
            corrected.extend([&keyword[copied..span.start], &meant]);
            copied = span.end;
            changes.insert(keyword[span].to_owned(), meant.into());
        }
    }
    Ok((corrected + &keyword[copied..], changes))
}

fn commonest(words: Vec<String>, corpus: &Corpus) -> tantivy::Result<Option<String>> {
    let (mut best, mut words) = ((0, None), corpus.present(FIELDS.words, words)?);
    words.sort();
    for word in words {
        let frequency = corpus.frequency(&Term::from_field_text(FIELDS.words, &word))?;
        if frequency > best.0 {
            best = (frequency, Some(word));
        }
    }
    Ok(best.1)
}

/// Returns the variants of an ASCII word with one letter added, changed or dropped, or two swapped.
fn neighbours(word: &str) -> Vec<String> {
    let mut neighbours = Vec::new();
    for at in 0..=word.len() {
        let (before, after) = word.split_at(at);
        let rest = after.get(1..).unwrap_or_default();
        for letter in 'a'..='z' {
            let mut bytes = [0];
            let letter = &*letter.encode_utf8(&mut bytes);
            neighbours.extend([after, rest].map(|end| [before, letter, end].concat()));
        }
        neighbours.push([before, rest].concat());
        if !rest.is_empty() {
            neighbours.push([before, &rest[..1], &after[..1], &rest[1..]].concat());
        }
    }
    neighbours
}
