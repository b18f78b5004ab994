//! JSON text that has been validated once, so that it can be split without validating it again.

use serde::de::{Deserialize, IgnoredAny};

/// One well-formed value, with no space around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub const NULL: Json<'static> = Json("null");

    pub fn check(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(|IgnoredAny| Self(text.trim_ascii()))
    }

    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn read<T: Deserialize<'a>>(self) -> serde_json::Result<T> {
        serde_json::from_str(self.0)
    }

    /// Returns the items of an array, or the alternating names and values of an object.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix(['[', '{']).unwrap_or_default();
        std::iter::from_fn(move || {
            rest = rest.trim_ascii_start();
            let (part, after) = rest.split_at(length(rest.as_bytes()));
            // What follows a part is a comma, a colon or the closing bracket.
            rest = after.trim_ascii_start().get(1..).unwrap_or_default();
            (!part.is_empty()).then_some(Self(part))
        })
    }

    /// Returns whether arrays and objects nest more than `most` deep. `text` may be malformed.
    pub(super) fn is_deeper(text: &str, most: usize) -> bool {
        let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0_usize);
        // Counting brackets is far quicker than scanning, and is enough for nearly every message.
        if memchr::memchr2_iter(b'[', b'{', bytes).nth(most).is_none() {
            return false;
        }
        while let Some(byte) = bytes.get(at).filter(|_| depth <= most) {
            at = step(bytes, at);
            depth = (depth + usize::from(b"[{".contains(byte)))
                .saturating_sub(usize::from(b"]}".contains(byte)));
        }
        depth > most
    }
}

/// Returns the length in bytes of the JSON value at the start of `bytes`.
fn length(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth > 0 => depth -= 1,
            b']' | b'}' | b',' | b':' | ..=b' ' if depth == 0 => break,
            _ => {}
        }
        at = step(bytes, at);
    }
    at
}

/// Returns the position after the byte at `at`, or after the whole string if one starts there.
fn step(bytes: &[u8], mut at: usize) -> usize {
    if bytes[at] != b'"' {
        return at + 1;
    }
    at += 1;
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => return at,
            b'\\' => at += 1,
            _ => {}
        }
    }
    bytes.len()
}

/// Writes the original text, so that no number is rounded.
impl serde::Serialize for Json<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.read::<&serde_json::value::RawValue>()
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}
