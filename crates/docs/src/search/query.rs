//! Parses a search query into weighted terms. Double quotes are the only syntax.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::text::{Analyzer, Class, Kind, Token};

pub const QUOTES: [char; 4] = ['"', '“', '”', '＂'];

#[derive(Debug, Default)]
pub struct Query {
    pub terms: Vec<Term>,
    /// Pairs of terms that are adjacent in the query, and how many positions apart each may be.
    pub max_gaps: BTreeMap<(usize, usize), u32>,
    /// Each phrase's terms, with their positions in it.
    pub phrases: Vec<Vec<(usize, String)>>,
    /// If the whole query is one identifier ([`Kind::Name`]), its index in `terms`.
    pub name: Option<usize>,
    /// Whether there are words outside the quotes.
    pub has_loose_words: bool,
    index: HashMap<String, usize>,
}

#[derive(Debug)]
pub struct Term {
    pub text: String,
    pub weight: f32,
    /// Whether this term alone makes a page a hit. Stop words, particles and one kanji of a longer
    /// word do not.
    pub is_significant: bool,
}

impl Query {
    pub fn parse(keyword: &str, analyzer: &mut Analyzer) -> Self {
        let mut query = Self::default();
        // A query that is one identifier should rank exact matches above matches of its parts.
        let is_one_word =
            !keyword.trim().contains(|c: char| c.is_whitespace() || Class::of(c).needs_grams());
        let mut previous: Option<(usize, u32)> = None;
        analyzer.tokens(keyword, |token| {
            let weight =
                if token.kind == Kind::Name && is_one_word { 20.0 } else { weight(&token) };
            let is_significant = match token.kind {
                Kind::Character { alone } => alone && weight >= 0.5,
                // Hiragana after a word is usually grammar. Anywhere else, it is a word itself.
                Kind::Pair { hiragana } => {
                    let before = keyword[..token.span.start]
                        .trim_end_matches(|c| Class::of(c) == Class::Hiragana);
                    hiragana < 2 || !before.ends_with(char::is_alphanumeric)
                }
                _ => weight > 0.0,
            };
            let term = query.add(token.term, weight, is_significant);
            if is_one_word && token.kind == Kind::Name {
                query.name = Some(term);
            }
            if matches!(token.kind, Kind::Word | Kind::Acronym | Kind::Pair { .. }) {
                if let Some((first, position)) = previous.filter(|(first, _)| *first != term) {
                    query.max_gaps.insert((first, term), token.position - position);
                }
                previous = Some((term, token.position));
            }
        });
        query.read_phrases(keyword, analyzer);
        if !query.terms.iter().any(|term| term.is_significant) {
            for term in &mut query.terms {
                (term.weight, term.is_significant) = (1.0, true);
            }
        }
        query
    }

    /// Returns the index of a term in `terms`.
    pub fn find(&self, term: &str) -> Option<usize> {
        self.index.get(term).copied()
    }

    /// Whether two terms are adjacent in the query, and `distance` is no greater than it is there.
    pub fn follows(&self, first: usize, second: usize, distance: u32) -> bool {
        self.max_gaps.get(&(first, second)).is_some_and(|max_gap| distance <= *max_gap)
    }

    fn add(&mut self, text: &str, weight: f32, is_significant: bool) -> usize {
        let at = *self.index.entry(text.to_owned()).or_insert(self.terms.len());
        if at == self.terms.len() {
            self.terms.push(Term { text: text.to_owned(), weight, is_significant });
        }
        let term = &mut self.terms[at];
        term.weight = term.weight.max(weight);
        term.is_significant |= is_significant;
        at
    }

    fn read_phrases(&mut self, keyword: &str, analyzer: &mut Analyzer) {
        let pieces: Vec<&str> = keyword.split(QUOTES).collect();
        for (index, piece) in pieces.iter().enumerate() {
            let is_quoted = index % 2 == 1 && index + 1 < pieces.len();
            if !is_quoted {
                self.has_loose_words |= piece.contains(char::is_alphanumeric);
                continue;
            }
            let mut phrase: Vec<(usize, String)> = Vec::new();
            analyzer.tokens(piece, |token| {
                // Skip a lone kana, since it is indexed only where it also stands alone in a page.
                let is_kana = matches!(token.kind, Kind::Character { .. }) && weight(&token) < 0.5;
                if !matches!(token.kind, Kind::Part | Kind::Name | Kind::Acronym) && !is_kana {
                    self.add(token.term, 0.1, true);
                    phrase.push((token.position as usize, token.term.to_owned()));
                }
            });
            self.phrases.extend((!phrase.is_empty()).then_some(phrase));
        }
    }
}

fn weight(token: &Token) -> f32 {
    match token.kind {
        Kind::StopWord => 0.0,
        Kind::Word | Kind::Acronym | Kind::Pair { hiragana: 0 } => 1.0,
        Kind::Part => 0.3,
        // Hyphens also join ordinary words, and a camel-case name has already counted as a word.
        Kind::Name if token.term.contains(['_', '+', '#', '.']) => 3.0,
        Kind::Name if token.term.contains('-') => 0.5,
        Kind::Name => 0.1,
        // Hiragana mostly spells particles and inflections.
        Kind::Pair { hiragana: 1 } => 0.5,
        Kind::Pair { .. } => 0.2,
        Kind::Character { .. } if token.term.starts_with(|c| ('ぁ'..='ヾ').contains(&c)) => 0.2,
        Kind::Character { .. } => 1.0,
    }
}
