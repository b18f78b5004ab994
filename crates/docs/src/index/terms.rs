//! Encodes analysed text as a string, so that text for several fields is analysed only once.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::text::{Analyzer, Kind};

pub const TOKENIZER: &str = "terms";
/// This starts each part of a text that has yet to be analysed.
const DEFERRED: &str = "\u{1}";
const DEFERRED_PARTS: usize = 4;
/// The gap in positions between two parts, so that no phrase matches across them.
const GAP: &str = "        ";

/// Each term is preceded by one space per position that it advances, or by a tab if it shares the
/// previous term's position.
#[derive(Default)]
pub struct Terms(String);

impl Terms {
    /// Analyses `text`, and adds its candidates for spelling correction to `words`.
    pub fn of(text: &str, analyzer: &mut Analyzer, words: &mut HashSet<String>) -> Self {
        let (mut terms, mut position) = (String::with_capacity(text.len()), 0);
        analyzer.tokens(text, |token| {
            terms.push(if token.position == position { '\t' } else { ' ' });
            terms.extend((position + 1..token.position).map(|_| ' '));
            terms.push_str(token.term);
            position = token.position;
            let is_word = matches!(token.kind, Kind::Word | Kind::Part) && token.word.len() >= 5;
            if is_word && !words.contains(token.word) {
                words.insert(token.word.to_owned());
            }
        });
        Self(terms)
    }

    /// Returns the terms that are not in `seen`, and adds them to it.
    pub fn unseen(&self, seen: &mut HashSet<u64>) -> Self {
        let hash = |term| BuildHasherDefault::<DefaultHasher>::new().hash_one(term);
        Self::verbatim(self.0.split_ascii_whitespace().filter(|term| seen.insert(hash(*term))))
    }

    pub fn verbatim<'a>(terms: impl Iterator<Item = &'a str>) -> Self {
        Self(terms.flat_map(|term| [" ", term]).collect())
    }

    pub fn join<const N: usize>(parts: [&Self; N]) -> Self {
        Self(parts.map(|part| [GAP, &part.0]).as_flattened().concat())
    }
}

impl From<Terms> for String {
    fn from(terms: Terms) -> Self {
        terms.0
    }
}

/// Leaves a section for the tokenizer to analyse, since Japanese then takes four times the memory.
/// Also returns where the prose is in the result.
pub fn deferred(trail: &str, heading: &str, prose: &str) -> (String, Range<usize>) {
    let parts: [_; DEFERRED_PARTS] = [trail, heading, heading, prose];
    let text = parts.map(|part| [DEFERRED, part]).as_flattened().concat();
    let prose = text.len() - prose.len()..text.len();
    (text, prose)
}

/// The tantivy tokenizer that decodes [`Terms`].
#[derive(Clone, Default)]
pub struct Reader {
    analyzer: Analyzer,
    analysed: String,
}

pub struct Stream<'a> {
    rest: &'a str,
    token: Token,
}

impl Tokenizer for Reader {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Stream<'a> {
        let rest = match text.strip_prefix(DEFERRED) {
            Some(text) => {
                self.analysed.clear();
                for part in text.splitn(DEFERRED_PARTS, DEFERRED) {
                    let terms = Terms::of(part, &mut self.analyzer, &mut HashSet::new());
                    self.analysed.extend([GAP, &terms.0]);
                }
                &self.analysed
            }
            None => text,
        };
        Stream { rest, token: Token { position: 0, ..Token::default() } }
    }
}

impl TokenStream for Stream<'_> {
    fn advance(&mut self) -> bool {
        let bytes = self.rest.as_bytes();
        let Some(start) = bytes.iter().position(|byte| *byte > b' ') else { return false };
        let end = start + bytes[start..].iter().take_while(|byte| **byte > b' ').count();
        self.token.position += bytes[..start].iter().filter(|byte| **byte == b' ').count();
        self.rest[start..end].clone_into(&mut self.token.text);
        self.rest = &self.rest[end..];
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}
