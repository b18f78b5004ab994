//! Picks a snippet: the passage of a section that best matches the query, spelled as written.

use std::ops::Range;

use toolbooth_util::text::clipped;

use super::query::Query;
use crate::page::table;
use crate::text::{Analyzer, Class, Initials, Token};

struct Match {
    term: usize,
    position: u32,
    span: Range<usize>,
    /// How many matches back the term is that it also follows in the query, if that is near.
    pair_distance: Option<usize>,
}

/// Returns the best passage of about `room` bytes, starting at a sentence boundary if possible.
pub fn best(
    prose: &str,
    query: &Query,
    weights: &[f32],
    room: usize,
    analyzer: &mut Analyzer,
) -> String {
    let text = &flattened(&table::with_headings(prose));
    let mut matches = Vec::new();
    let weighted = query.terms.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    let initials = Initials::of_stems(weighted.map(|(term, _)| &*term.text));
    analyzer.wanted_tokens(text, &initials, |token| {
        let term = query.find(token.term).filter(|term| weights[*term] > 0.0);
        let Token { position, span, .. } = token;
        matches.extend(term.map(|term| Match { term, position, span, pair_distance: None }));
    });
    matches.sort_by_key(|found| found.span.start);
    find_pairs(&mut matches, query);
    let (mut sentence, mut searched) = (0, 0);
    let starts = matches.iter().map(|found| {
        let mut since = (searched..=found.span.start).rev();
        sentence = since.find(|at| is_sentence_boundary(text, *at)).unwrap_or(sentence);
        searched = found.span.start;
        start_for(text, sentence, &found.span, room)
    });
    let mut starts: Vec<usize> = starts.collect();
    starts.dedup();
    let mut counted = vec![0.0; weights.len()];
    let windows = starts.into_iter().map(|start| {
        let later = &matches[matches.partition_point(|found| found.span.start < start)..];
        let inside =
            &later[..later.iter().take_while(|found| found.span.end <= start + room).count()];
        (
            value(inside, weights, &mut counted),
            start,
            inside.iter().map(|found| found.span.end).max(),
        )
    });
    let best = windows.reduce(|best, next| if next.0 > best.0 { next } else { best });
    let (_, start, last_match) = best.unwrap_or_default();
    let end = end_for(text, last_match.unwrap_or(start).max(start + room / 2), start + room);
    let cut = |at: usize| if is_sentence_boundary(text, at) { "" } else { "…" };
    // A later cell of a row means little without the row's first one.
    let line = &text[text[..start].rfind('\n').map_or(0, |at| at + 1)..start];
    match line.split_once(table::BETWEEN_CELLS).filter(|_| prose.contains(table::CELL_END)) {
        Some((first, _)) => {
            let first = clipped(first, room / 4);
            format!("{first}{}…{}{}", table::BETWEEN_CELLS, text[start..end].trim(), cut(end))
        }
        None => format!("{}{}{}", cut(start), text[start..end].trim(), cut(end)),
    }
}

fn find_pairs(matches: &mut [Match], query: &Query) {
    for index in 0..matches.len() {
        let Match { term, position, .. } = matches[index];
        matches[index].pair_distance = (1..=index.min(3)).find(|distance| {
            let earlier = &matches[index - distance];
            query.follows(earlier.term, term, position.saturating_sub(earlier.position))
        });
    }
}

/// Scores a window. Each term counts once, or twice if it follows the same term as in the query.
fn value(matches: &[Match], weights: &[f32], counted: &mut [f32]) -> f32 {
    counted.fill(0.0);
    for (index, found) in matches.iter().enumerate() {
        let is_paired = found.pair_distance.is_some_and(|distance| distance <= index);
        counted[found.term] = counted[found.term].max(if is_paired { 2.0 } else { 1.0 });
    }
    counted.iter().zip(weights).map(|(count, weight)| count * weight).sum()
}

/// Returns the start of the match's `sentence`, or of a word before the match if that is too far.
fn start_for(text: &str, sentence: usize, found: &Range<usize>, room: usize) -> usize {
    if sentence >= found.end.saturating_sub(room * 3 / 4).min(found.start) {
        return sentence;
    }
    let start = text.ceil_char_boundary(found.start.saturating_sub(room / 4));
    text[start..found.start].find(' ').map_or(start, |space| start + space + 1)
}

/// Returns the last sentence end between the two offsets, or failing that the last word end.
fn end_for(text: &str, earliest: usize, latest: usize) -> usize {
    let latest = text.floor_char_boundary(latest);
    let last = |is_end: &dyn Fn(usize) -> bool| (earliest..=latest).rev().find(|at| is_end(*at));
    last(&|at| is_sentence_boundary(text, at))
        .or_else(|| last(&|at| text.as_bytes().get(at) == Some(&b' ')))
        .unwrap_or(latest)
}

/// This is asked of most bytes of a section, so the rare cases are in functions of their own.
#[inline(always)]
fn is_sentence_boundary(text: &str, at: usize) -> bool {
    match text.as_bytes()[..at] {
        _ if at == text.len() => true,
        [] | [.., b'\n'] | [.., b'?' | b'!', b' '] => true,
        [.., b'.', b' '] => !ends_with_item_number(&text[..at - 2]),
        [.., 0..0x80] => false,
        _ => text.get(..at).is_some_and(ends_with_wide_stop),
    }
}

/// The number of an item, as in `3. Sign it`, belongs to what follows it.
fn ends_with_item_number(text: &str) -> bool {
    let rest = text.trim_end_matches(|c: char| c.is_ascii_digit());
    rest.is_empty() || rest.ends_with('\n')
}

fn ends_with_wide_stop(text: &str) -> bool {
    text.ends_with(['。', '？', '！'])
}

/// Puts each block on one line with single spaces, and rejoins wrapped Japanese and Chinese text.
fn flattened(prose: &str) -> String {
    let (mut text, mut rest) = (String::with_capacity(prose.len()), prose.trim());
    while let Some(at) = irregular_gap(rest.as_bytes()) {
        let (words, after) = rest.split_at(at);
        rest = after.trim_ascii_start();
        text.push_str(words);
        let wraps = |c: char| Class::of(c).wraps_anywhere() || "、。".contains(c);
        match &after[..after.len() - rest.len()] {
            "\n" if words.ends_with(wraps) && rest.starts_with(wraps) => {}
            gap => text.push(if gap.contains("\n\n") { '\n' } else { ' ' }),
        }
    }
    text + rest
}

/// Finds the first whitespace that is anything but a single space.
fn irregular_gap(text: &[u8]) -> Option<usize> {
    const BLOCK: usize = 32;
    let starts_one = |[this, next]: &[u8; 2]| {
        matches!(this, b'\t' | b'\n' | b'\x0c' | b'\r')
            || *this == b' ' && next.is_ascii_whitespace()
    };
    // The compiler tests a whole block at once, which a search that stops at any byte prevents.
    let is_regular = |block: &&[u8; BLOCK + 1]| {
        (0..BLOCK)
            .fold(true, |all, at| all & (block[at] >= b' ') & (block[at].max(block[at + 1]) > b' '))
    };
    let start = text.array_windows().step_by(BLOCK).take_while(is_regular).count() * BLOCK;
    Some(start + text[start..].array_windows().position(starts_one)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gap_is_flattened_wherever_it_is() {
        for (gap, flat) in [("  ", " "), (" \n", " "), ("\t", " "), (" \n\n ", "\n"), (" ", " ")] {
            for before in (1..70).map(|length| "a".repeat(length)) {
                let after = "b".repeat(40);
                let flattened = super::flattened(&format!("{before}{gap}{after}"));
                assert_eq!(flattened, format!("{before}{flat}{after}"));
            }
        }
    }
}
