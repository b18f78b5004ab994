//! Splits text into index terms. Documents, queries and snippets all use this analyzer.

mod initials;
mod letters;
mod stop;

use std::ops::Range;

use foldhash::HashMap;
use frostem::{Algorithm, Stemmer};

pub use initials::Initials;
pub use letters::Class;
use letters::Letter;

/// Longer runs of letters are encoded data, not words.
const LONGEST_WORD: usize = 100;
const CACHED_STEMS: usize = 30_000;

#[derive(Debug)]
pub struct Token<'a> {
    pub term: &'a str,
    /// The word in lower case, before stemming.
    pub word: &'a str,
    pub kind: Kind,
    /// Tokens made from one word, or starting at one character, share a position.
    pub position: u32,
    /// The token's byte range in the original text.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    StopWord,
    /// A stop word in capitals that means something else, such as `IT`.
    Acronym,
    /// `expense` in `getExpenseSummary`.
    Part,
    /// A whole identifier, unstemmed: `getExpenseSummary`, `ERR_CONN_RESET`, `max-age`, `3.4.0`.
    Name,
    /// One character of a script without spaces. It is `alone` if no neighbour is of its class.
    Character {
        alone: bool,
    },
    /// A bigram of two such characters. `hiragana` counts how many of them are hiragana.
    Pair {
        hiragana: u8,
    },
}

#[derive(Clone, Default)]
pub struct Analyzer {
    letters: Vec<Letter>,
    stems: HashMap<String, (String, Kind)>,
}

impl Analyzer {
    pub fn tokens(&mut self, text: &str, emit: impl FnMut(Token)) {
        self.wanted_tokens(text, &Initials::ANY, emit);
    }

    /// Is like [`tokens`](Self::tokens), but skips the words that do not have `wanted` initials.
    pub fn wanted_tokens(&mut self, text: &str, wanted: &Initials, emit: impl FnMut(Token)) {
        if self.stems.len() > CACHED_STEMS {
            self.stems.clear();
        }
        let Self { letters, stems } = self;
        let mut scan =
            Scan { stems, buffer: String::new(), position: 0, version_end: 0, wanted, emit };
        // Most of an English text is plain words. Only what is between them needs normalising.
        let (mut scanned, mut start) = (0, 0);
        while let Some(rest) = text.as_bytes().get(start..) {
            let Some((word, piece)) = plain_word_lengths(rest) else {
                start += rest.iter().take_while(|byte| **byte != b' ').count() + 1;
                continue;
            };
            if start > scanned + 1 {
                letters::read(text, scanned..start, letters);
                scan.letters(letters);
            }
            scan.plain_word(text, start..start + word);
            (scanned, start) = (start + piece, start + piece + 1);
        }
        letters::read(text, scanned..text.len(), letters);
        scan.letters(letters);
    }
}

struct Scan<'a, F> {
    stems: &'a mut HashMap<String, (String, Kind)>,
    buffer: String,
    position: u32,
    /// Where the last dotted version ends in the text.
    version_end: usize,
    wanted: &'a Initials,
    emit: F,
}

impl<F: FnMut(Token)> Scan<'_, F> {
    fn plain_word(&mut self, text: &str, span: Range<usize>) {
        if self.wanted.admit(&text.as_bytes()[span.clone()]) {
            text[span.clone()].clone_into(&mut self.buffer);
            self.buffer[..1].make_ascii_lowercase();
            self.emit_stem(span, false);
        }
        self.position += 1;
    }

    fn letters(&mut self, mut rest: &[Letter]) {
        while let Some(first) = rest.first() {
            let used = match first.class {
                Class::Word => self.name(rest),
                Class::Other => self.gap(rest),
                _ => self.grams(rest),
            };
            rest = &rest[used..];
        }
    }

    /// Emits each word of a run joined by `_` or `-`, then the whole run as one name. Returns the
    /// number of letters consumed.
    fn name(&mut self, letters: &[Letter]) -> usize {
        let run = |from: usize, of: fn(&Letter) -> bool| {
            from + letters[from..].iter().take_while(|letter| of(letter)).count()
        };
        let starts_word = |at: usize| letters.get(at).is_some_and(|next| next.class == Class::Word);
        let (mut start, mut end);
        start = 0;
        loop {
            end = run(start, |letter| letter.class == Class::Word);
            let is_version = matches!(letters[start].char, 'v' | 'V')
                && end > start + 1
                && letters[start + 1..end].iter().all(|letter| letter.char.is_ascii_digit())
                && matches!(&letters[end..], [dot, next, ..] if dot.char == '.' && next.char.is_ascii_digit());
            // `v3.4` is `3.4`, and is also found as `v3`.
            if is_version {
                self.stemmed(&letters[start..end], true);
            }
            self.word(&letters[start + usize::from(is_version)..end]);
            self.version(&letters[start + usize::from(is_version)..]);
            let next = run(end, |letter| matches!(letter.char, '_' | '-'));
            if !starts_word(next) || next - end > 1 && letters[end].char == '-' {
                break;
            }
            start = next;
            self.position += 1;
        }
        let suffix = run(end, |letter| matches!(letter.char, '+' | '#'));
        let is_language =
            end == 1 && suffix > end && letters[0].char.is_alphabetic() && !starts_word(suffix);
        if is_language {
            self.verbatim(Kind::Name, &letters[..suffix]);
        } else if start > 0 {
            self.verbatim(Kind::Name, &letters[..end]);
        }
        self.position += 1;
        end
    }

    /// Emits three or more numbers joined by dots, as in `3.4.0`, as one name.
    fn version(&mut self, letters: &[Letter]) {
        if !letters[0].char.is_ascii_digit() || letters[0].span.start < self.version_end {
            return;
        }
        let run = letters.iter().take_while(|it| it.char.is_ascii_digit() || it.char == '.');
        let run = &letters[..run.count()];
        let run = &run[..=run.iter().rposition(|it| it.char != '.').unwrap_or(0)];
        self.version_end = span(run).end;
        if run.iter().filter(|it| it.char == '.').count() >= 2 {
            self.verbatim(Kind::Name, run);
        }
    }

    /// Skips separators. A blank line takes a position, so that no phrase spans two paragraphs.
    fn gap(&mut self, letters: &[Letter]) -> usize {
        let length = letters.iter().take_while(|letter| letter.class == Class::Other).count();
        self.position += u32::from(
            letters[..length].windows(2).any(|pair| pair[0].char == '\n' && pair[1].char == '\n'),
        );
        length
    }

    fn word(&mut self, word: &[Letter]) {
        if word.len() > LONGEST_WORD {
            return;
        }
        self.stemmed(word, false);
        let is_spelled = |name: &&str| name.chars().eq(word.iter().map(|letter| letter.char));
        if word.len() <= 3 && stop::ACRONYMS.iter().any(is_spelled) {
            self.verbatim(Kind::Acronym, word);
        }
        let mut start = 0;
        for end in (1..word.len()).filter(|at| starts_part(word, *at)) {
            self.stemmed(&word[start..end], true);
            start = end;
        }
        if start > 0 {
            self.stemmed(&word[start..], true);
            self.verbatim(Kind::Name, word);
        }
    }

    fn stemmed(&mut self, letters: &[Letter], is_part: bool) {
        if !is_part || letters.len() > 1 {
            self.spell("", letters);
            if self.wanted.admit(self.buffer.as_bytes()) {
                self.emit_stem(span(letters), is_part);
            }
        }
    }

    /// Emits the stem of the word that is in the buffer.
    fn emit_stem(&mut self, span: Range<usize>, is_part: bool) {
        let word = &self.buffer;
        let (term, kind) = match self.stems.get(word) {
            Some(known) => known,
            None => self.stems.entry(word.clone()).or_insert_with(|| stem(word)),
        };
        if !is_part || *kind != Kind::StopWord {
            let kind = if is_part { Kind::Part } else { *kind };
            (self.emit)(Token { term, word, kind, position: self.position, span });
        }
    }

    /// Emits each bigram, and each character that can be a word. Returns the letters consumed.
    fn grams(&mut self, letters: &[Letter]) -> usize {
        let (mut at, mut previous) = (0, None);
        loop {
            let this = &letters[at];
            let next_at = neighbour(letters, at);
            let next = next_at.map(|next| &letters[next]);
            if matches!(this.class, Class::Han | Class::Hangul)
                || previous.is_none() && next.is_none()
            {
                let alone = ![previous, next.map(|next| next.class)].contains(&Some(this.class));
                self.verbatim(Kind::Character { alone }, &letters[at..=at]);
            }
            let (Some(next_at), Some(next)) = (next_at, next) else { break };
            let hiragana = [this, next].map(|letter| u8::from(letter.class == Class::Hiragana));
            let kind = Kind::Pair { hiragana: hiragana[0] + hiragana[1] };
            self.verbatim(kind, &[this.clone(), next.clone()]);
            (at, previous) = (next_at, Some(this.class));
            self.position += 1;
        }
        self.position += 1;
        at + 1
    }

    fn verbatim(&mut self, kind: Kind, letters: &[Letter]) {
        if letters.len() <= LONGEST_WORD {
            // The `=` prefix distinguishes a name from a stem with the same spelling.
            self.spell(if matches!(kind, Kind::Name | Kind::Acronym) { "=" } else { "" }, letters);
            let (term, position) = (&self.buffer, self.position);
            (self.emit)(Token { term, word: term, kind, position, span: span(letters) });
        }
    }

    fn spell(&mut self, prefix: &str, letters: &[Letter]) {
        self.buffer.clear();
        self.buffer.push_str(prefix);
        for letter in letters {
            match letter.char {
                c if c.is_ascii() => self.buffer.push(c.to_ascii_lowercase()),
                'ς' => self.buffer.push('σ'),
                c => self.buffer.extend(c.to_lowercase()),
            }
        }
    }
}

/// If the text up to the next space is like `word`, `Word,` or `word.`, returns its length without
/// and with the punctuation.
fn plain_word_lengths(text: &[u8]) -> Option<(usize, usize)> {
    let (first, rest) = text.split_first()?;
    let length = 1 + rest.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    match text[length..] {
        _ if !first.is_ascii_alphabetic() || length > LONGEST_WORD => None,
        [b' ', ..] => Some((length, length)),
        [b',' | b'.' | b':', b' ', ..] => Some((length, length + 1)),
        _ => None,
    }
}

fn stem(word: &str) -> (String, Kind) {
    let kind = if stop::is_stop_word(word) { Kind::StopWord } else { Kind::Word };
    (Stemmer::new(Algorithm::English).stem(word).into_owned(), kind)
}

/// Whether a camel-case part starts at `at`, as in `getHTTPServer` and `S3Bucket` but not `APIs`.
fn starts_part(word: &[Letter], at: usize) -> bool {
    word[at].char.is_uppercase()
        && (word[at - 1].char.is_lowercase()
            || word.get(at + 1).is_some_and(|next| {
                next.char.is_lowercase() && (next.char != 's' || at + 2 < word.len())
            }))
}

/// Finds the next character of the same run, which in Japanese and Chinese may be on the next line.
fn neighbour(letters: &[Letter], at: usize) -> Option<usize> {
    let next = letters.get(at + 1)?;
    if next.class.needs_grams() {
        return Some(at + 1);
    }
    let wrapped = next.char == '\n' && letters[at].class.wraps_anywhere();
    (wrapped && letters.get(at + 2)?.class.wraps_anywhere()).then_some(at + 2)
}

fn span(letters: &[Letter]) -> Range<usize> {
    letters[0].span.start..letters[letters.len() - 1].span.end
}

#[cfg(test)]
mod tests;
