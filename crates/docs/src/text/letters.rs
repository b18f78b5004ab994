//! Normalises text into letters, each with its byte range in the original text.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A digit, or a letter of a script that puts spaces between its words.
    Word,
    Han,
    Hiragana,
    Katakana,
    Hangul,
    /// Thai, Lao, Burmese and Khmer.
    SoutheastAsian,
    Other,
}

#[derive(Clone, Debug)]
pub struct Letter {
    pub char: char,
    pub class: Class,
    pub span: Range<usize>,
}

impl Class {
    pub fn of(c: char) -> Self {
        match c {
            _ if c.is_ascii_alphanumeric() => Self::Word,
            _ if c.is_ascii() => Self::Other,
            '々' | '〆' | '〇' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' => Self::Han,
            '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' => Self::Han,
            '\u{3041}'..='\u{3096}' | 'ゝ' | 'ゞ' => Self::Hiragana,
            '\u{30a1}'..='\u{30fa}' | 'ー' | 'ヽ' | 'ヾ' => Self::Katakana,
            '\u{ac00}'..='\u{d7a3}' => Self::Hangul,
            '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => {
                Self::SoutheastAsian
            }
            _ if c.is_alphanumeric() || is_combining_mark(c) => Self::Word,
            _ => Self::Other,
        }
    }

    /// Whether spaces do not delimit the script's words. Korean has spaces, but attaches particles.
    pub fn needs_grams(self) -> bool {
        !matches!(self, Self::Word | Self::Other)
    }

    /// Whether a line may be wrapped in the middle of a word.
    pub fn wraps_anywhere(self) -> bool {
        matches!(self, Self::Han | Self::Hiragana | Self::Katakana)
    }
}

/// Applies NFKC and strips accents from Latin letters. Case is kept for splitting identifiers.
pub fn read(text: &str, part: Range<usize>, letters: &mut Vec<Letter>) {
    letters.clear();
    if text[part.clone()].is_ascii() {
        let chars = part.clone().zip(text[part].bytes().map(char::from));
        let letter = |(at, char)| Letter { char, class: Class::of(char), span: at..at + 1 };
        return letters.extend(chars.map(letter));
    }
    let offset = part.start;
    let mut chars = text[part].char_indices().map(|(at, c)| (offset + at, c)).peekable();
    while let Some((start, first)) = chars.next() {
        let mut end = start + first.len_utf8();
        while let Some((_, mark)) = chars.next_if(|(_, next)| attaches(*next)) {
            end += mark.len_utf8();
        }
        let mut push =
            |char| letters.push(Letter { char, class: Class::of(char), span: start..end });
        if end == start + first.len_utf8() && is_normal(first) {
            push(first);
        } else if first != '™' {
            // `10³` is not 103.
            let is_raised = matches!(first, '²' | '³' | '¹' | '⁰' | '⁴'..='⁹');
            if is_raised && text[..start].ends_with(|c: char| c.is_ascii_digit()) {
                push('^');
            }
            text[start..end].nfkc().for_each(|c| fold(c, &mut push));
        }
    }
}

/// Whether `c` is one of the common characters that normalising leaves as they are.
fn is_normal(c: char) -> bool {
    matches!(c, '\0'..='\u{7f}' | 'ぁ'..='ゖ' | 'ァ'..='ヺ' | '\u{4e00}'..='\u{9fff}')
}

/// Whether `c` belongs to the previous letter: a combining mark, a half-width voicing sign, or a
/// later part of a decomposed Hangul syllable.
fn attaches(c: char) -> bool {
    !is_normal(c) && (is_combining_mark(c) || matches!(c, 'ﾞ' | 'ﾟ' | '\u{1160}'..='\u{11ff}'))
}

fn fold(c: char, push: &mut impl FnMut(char)) {
    let plain = match c {
        // Drop combining accents, soft hyphens, joiners and variation selectors.
        '\u{300}'..='\u{36f}' | '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{2060}' | '\u{feff}' => "",
        '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => "",
        '\u{2010}' => "-",
        'ß' => "ss",
        'æ' | 'Æ' => "ae",
        'œ' | 'Œ' => "oe",
        'ø' | 'Ø' => "o",
        'ł' | 'Ł' => "l",
        'đ' | 'Đ' => "d",
        'ı' => "i",
        '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => return push(c.nfd().next().unwrap_or(c)),
        _ => return push(c),
    };
    plain.chars().for_each(push);
}
