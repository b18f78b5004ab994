//! Ranks pages. A score adds the page's BM25, its best section's BM25 and a proximity bonus.

use std::collections::{BTreeSet, HashMap};

use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::{Postings, SegmentPostings};
use tantivy::query::{EnableScoring, PhraseQuery, Query as _, TermQuery};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, DocSet, Result, SegmentReader, Term};

use super::corpus::{Corpus, live_documents};
use super::fusion::Place;
use super::query::Query;
use crate::index::{Entry, FIELDS};

/// BM25's usual constants.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// The weight of the title's own BM25. Title words already count in the page and section fields, so
/// this only favours a page whose title is about nothing else.
const TITLE_SHARE: f32 = 0.5;
const PAIR_SHARE: f32 = 0.3;
/// The advantage of a translation whose language is only likely to be that of the question.
const LIKELY_LANGUAGE: f32 = 1.3;
/// The proximity bonus reads positions only for this many top pages, and this many sections each.
const FINALISTS: usize = 40;
const SECTIONS_EACH: usize = 4;

pub struct Ranking<'a> {
    /// The matching pages, best first.
    pub pages: Vec<Found<'a>>,
    /// For each of the pages that are nearest in meaning, whether it has any word of the query.
    pub have_words: Vec<bool>,
    /// The share of the query's words that occur in any document.
    pub known_share: f32,
    /// For each query term, its weight multiplied by its inverse document frequency (IDF).
    pub weights: Vec<f32>,
    /// Set if no page has the phrases, and the other words were searched for without them.
    pub phrases_dropped: bool,
}

#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub collection_at: usize,
    pub page: &'a Entry,
    pub section: u32,
    segment_at: usize,
    score: f32,
    /// How much more its best translation scored. It takes that one's place.
    lift: f32,
}

/// The scores of one segment's documents.
struct SegmentScores<'a> {
    segment: &'a SegmentReader,
    scores: Vec<f32>,
    /// For each page, whether it contains a significant term of the query.
    is_hit: Vec<bool>,
    /// For each phrase, the sorted ids of the sections that contain it.
    phrases: Vec<Vec<DocId>>,
}

/// `language` is that of the question, if it shows one.
pub fn best<'a>(
    corpus: &'a Corpus,
    query: &Query,
    language: Option<&str>,
    nearest: &[Place],
    limit: usize,
) -> Result<Ranking<'a>> {
    let all_scores = corpus.segments().map(|segment| SegmentScores::new(segment, query));
    let mut all_scores = all_scores.collect::<Result<Vec<_>>>()?;
    add_bm25(corpus, query, FIELDS.page, 1.0, &mut all_scores)?;
    add_bm25(corpus, query, FIELDS.title, TITLE_SHARE, &mut all_scores)?;
    let weights = add_bm25(corpus, query, FIELDS.section, 1.0, &mut all_scores)?;
    let mut pages = candidates(corpus, &all_scores);
    let phrases_dropped = pages.is_empty() && !query.phrases.is_empty() && query.has_loose_words;
    if phrases_dropped {
        all_scores.iter_mut().for_each(|scored| scored.phrases.clear());
        pages = candidates(corpus, &all_scores);
    }
    merge_translations(&mut pages, language);
    keep_best(&mut pages, FINALISTS);
    for (index, scored) in all_scores.iter_mut().enumerate() {
        let here = pages.iter().filter(|found| found.segment_at == index);
        let mut sections: Vec<DocId> =
            here.flat_map(|found| scored.leading_sections(found.page)).collect();
        sections.sort_unstable();
        scored.add_proximity(&sections, query, &weights)?;
    }
    let rescored = pages.iter().filter_map(|found| {
        let Found { collection_at, segment_at, page, lift, .. } = *found;
        Some(Found { lift, ..all_scores[segment_at].found(collection_at, segment_at, page)? })
    });
    let mut pages: Vec<Found> = rescored.collect();
    keep_best(&mut pages, limit);
    let have_words = nearest.iter().map(|&Place { collection_at, page, .. }| {
        let earlier = corpus.entries[..collection_at].iter();
        let first: usize = earlier.map(|(_, it)| it.searcher.segment_readers().len()).sum();
        let segment_at = first + page.address.segment_ord as usize;
        all_scores[segment_at].is_hit[page.address.doc_id as usize]
    });
    let significant = || query.terms.iter().zip(&weights).filter(|(term, _)| term.is_significant);
    let known = significant().filter(|(_, weight)| **weight > 0.0).count();
    let known_share = known as f32 / significant().count().max(1) as f32;
    Ok(Ranking { pages, have_words: have_words.collect(), known_share, weights, phrases_dropped })
}

/// Adds one field's BM25, scaled by `share`, to the scores. Returns each term's weight times IDF.
fn add_bm25(
    corpus: &Corpus,
    query: &Query,
    field: Field,
    share: f32,
    all_scores: &mut [SegmentScores],
) -> Result<Vec<f32>> {
    let totals = corpus.totals(field);
    let average = totals.terms as f32 / totals.documents.max(1) as f32;
    let damping: [f32; 256] = std::array::from_fn(|id| {
        K1 * (1.0 - B + B * FieldNormReader::id_to_fieldnorm(id as u8) as f32 / average)
    });
    let readers = corpus.segments().map(|segment| {
        Ok((segment, segment.inverted_index(field)?, segment.get_fieldnorms_reader(field)?))
    });
    let readers = readers.collect::<Result<Vec<_>>>()?;
    let (mut weights, mut entries) = (vec![0.0; query.terms.len()], Vec::new());
    for (term, weight) in query.terms.iter().zip(&mut weights).filter(|(term, _)| term.weight > 0.0)
    {
        let (key, mut frequency) = (Term::from_field_text(field, &term.text), 0);
        for (segment_at, (segment, index, _)) in readers.iter().enumerate() {
            if let Some(entry) = index.get_term_info(&key)? {
                frequency += live_documents(segment, index, &entry)?;
                entries.push((segment_at, entry));
            }
        }
        if frequency > 0 {
            let (documents, frequency) = (totals.documents as f32, frequency as f32);
            *weight = term.weight * ((documents - frequency + 0.5) / (frequency + 0.5)).ln_1p();
        }
        let scale = share * *weight * (K1 + 1.0);
        for (segment_at, entry) in entries.drain(..) {
            let (_, index, lengths) = &readers[segment_at];
            let SegmentScores { scores, is_hit, .. } = &mut all_scores[segment_at];
            let (scores, is_hit) = (&mut scores[..], &mut is_hit[..]);
            let mut block =
                index.read_block_postings_from_terminfo(&entry, IndexRecordOption::WithFreqs)?;
            while !block.docs().is_empty() {
                for (&doc, &count) in block.docs().iter().zip(block.freqs()) {
                    let damping = damping[usize::from(lengths.fieldnorm_id(doc))];
                    scores[doc as usize] += scale * count as f32 / (count as f32 + damping);
                }
                if field == FIELDS.page && term.is_significant {
                    block.docs().iter().for_each(|doc| is_hit[*doc as usize] = true);
                }
                block.advance();
            }
        }
    }
    Ok(weights)
}

/// Returns the matching pages that may be finalists. That is any page with translations, since it
/// may take the place of a better one.
fn candidates<'a>(corpus: &'a Corpus, all_scores: &[SegmentScores]) -> Vec<Found<'a>> {
    let (mut leading, mut translated) = (Vec::new(), Vec::new());
    let (mut first_segment, mut score_to_beat) = (0, f32::MIN);
    for (collection_at, (_, snapshot)) in corpus.entries.iter().enumerate() {
        for page in &snapshot.pages {
            let segment_at = first_segment + page.address.segment_ord as usize;
            let (scored, stands_alone) = (&all_scores[segment_at], page.translations.is_empty());
            // The pages come in the order that breaks ties, so an equal score is not enough.
            if stands_alone && scored.highest_possible(page) <= score_to_beat {
                continue;
            }
            let found = scored.found(collection_at, segment_at, page);
            let list = if stands_alone { &mut leading } else { &mut translated };
            list.extend(found.filter(|_| corpus.admits(page)));
            if leading.len() == 2 * FINALISTS {
                keep_best(&mut leading, FINALISTS);
                score_to_beat = leading[FINALISTS - 1].score;
            }
        }
        first_segment += snapshot.searcher.segment_readers().len();
    }
    leading.append(&mut translated);
    leading
}

/// Leaves one page of each set of translations: that in the question's language, or else the best.
fn merge_translations(pages: &mut Vec<Found>, language: Option<&str>) {
    let mut sets = HashMap::<_, Vec<_>>::new();
    for found in pages.extract_if(.., |found| !found.page.translations.is_empty()) {
        sets.entry((found.collection_at, found.page.translations[0])).or_default().push(found);
    }
    for set in sets.into_values() {
        let best = set.iter().map(|found| found.score).fold(0.0, f32::max);
        let preference = |found: &Found| match (found.page.language.as_deref(), language) {
            // Chinese characters alone may be Japanese too, and a bare name is taken for English.
            (Some("ja" | "zh"), Some("zh")) | (Some("en"), None) => found.score * LIKELY_LANGUAGE,
            (own, Some(_)) if own == language => best * 2.0,
            _ => found.score,
        };
        let chosen = set.iter().max_by(|a, b| preference(a).total_cmp(&preference(b)));
        pages.extend(chosen.map(|found| Found { lift: best - found.score, ..*found }));
    }
}

/// Keeps the best `count` pages. Ties go by collection and path, so that all replicas agree.
fn keep_best(pages: &mut Vec<Found>, count: usize) {
    let order = |a: &Found, b: &Found| {
        (b.score + b.lift)
            .total_cmp(&(a.score + a.lift))
            .then_with(|| (a.collection_at, &a.page.path).cmp(&(b.collection_at, &b.page.path)))
    };
    if pages.len() > count {
        pages.select_nth_unstable_by(count, order);
        pages.truncate(count);
    }
    pages.sort_unstable_by(order);
}

impl<'a> SegmentScores<'a> {
    fn new(segment: &'a SegmentReader, query: &Query) -> Result<Self> {
        let documents = segment.max_doc() as usize;
        let phrases = query.phrases.iter().map(|phrase| sections_with(segment, phrase));
        let phrases = phrases.collect::<Result<_>>()?;
        Ok(Self { segment, scores: vec![0.0; documents], is_hit: vec![false; documents], phrases })
    }

    /// Returns a page's score if all its sections count, as they do unless the query has phrases.
    fn highest_possible(&self, page: &Entry) -> f32 {
        let doc = page.address.doc_id as usize;
        let sections = &self.scores[doc + 1..][..page.sections as usize];
        // No score is negative, so their bits are in the same order, and quicker to compare.
        self.scores[doc]
            + f32::from_bits(sections.iter().fold(0, |best, it| best.max(it.to_bits())))
    }

    fn found<'p>(
        &self,
        collection_at: usize,
        segment_at: usize,
        page: &'p Entry,
    ) -> Option<Found<'p>> {
        let doc = page.address.doc_id;
        let has_phrase = |sections: &Vec<DocId>| {
            let next = sections.get(sections.partition_point(|section| *section <= doc));
            next.is_some_and(|section| *section <= doc + page.sections)
        };
        if !self.is_hit[doc as usize] || !self.phrases.iter().all(has_phrase) {
            return None;
        }
        let section = self.sections(page).min_by(|a, b| self.order(*a, *b))?;
        let score = self.scores[doc as usize] + self.scores[section as usize];
        Some(Found {
            collection_at,
            page,
            section: section - doc - 1,
            segment_at,
            score,
            lift: 0.0,
        })
    }

    /// Returns a page's sections. If the query has phrases, only sections that contain one count.
    fn sections(&self, page: &Entry) -> impl Iterator<Item = DocId> {
        let first = page.address.doc_id + 1;
        (first..first + page.sections).filter(|section| {
            self.phrases.is_empty()
                || self.phrases.iter().any(|with| with.binary_search(section).is_ok())
        })
    }

    fn leading_sections(&self, page: &Entry) -> Vec<DocId> {
        let mut sections: Vec<DocId> = self.sections(page).collect();
        if sections.len() > SECTIONS_EACH {
            sections.select_nth_unstable_by(SECTIONS_EACH, |a, b| self.order(*a, *b));
            sections.truncate(SECTIONS_EACH);
        }
        sections
    }

    fn order(&self, a: DocId, b: DocId) -> std::cmp::Ordering {
        self.scores[b as usize].total_cmp(&self.scores[a as usize]).then(a.cmp(&b))
    }

    /// Adds a bonus to each section in which adjacent query terms also occur next to each other.
    fn add_proximity(&mut self, sections: &[DocId], query: &Query, weights: &[f32]) -> Result<()> {
        if sections.is_empty() || query.max_gaps.is_empty() {
            return Ok(());
        }
        let index = self.segment.inverted_index(FIELDS.section)?;
        let pairs = query.max_gaps.iter().filter(|((a, b), _)| weights[*a].min(weights[*b]) > 0.0);
        let pairs: Vec<_> = pairs.collect();
        let mut lists: Vec<_> = query.terms.iter().map(|_| None).collect();
        let paired: BTreeSet<_> = pairs.iter().flat_map(|((a, b), _)| [*a, *b]).collect();
        for term in paired {
            let key = Term::from_field_text(FIELDS.section, &query.terms[term].text);
            let list = index.read_postings(&key, IndexRecordOption::WithFreqsAndPositions)?;
            lists[term] = list.map(Box::new);
        }
        let (mut firsts, mut seconds) = (Vec::new(), Vec::new());
        for &section in sections {
            for &(&(first, second), &max_gap) in &pairs {
                let Ok([Some(a), Some(b)]) = lists.get_disjoint_mut([first, second]) else {
                    continue;
                };
                let has = |list: &mut SegmentPostings| {
                    list.doc() <= section && list.seek(section) == section
                };
                if !has(a) || !has(b) {
                    continue;
                }
                a.positions(&mut firsts);
                b.positions(&mut seconds);
                let is_followed = |first: &&u32| {
                    let next = seconds.get(seconds.partition_point(|second| second < first));
                    next.is_some_and(|second| second - **first <= max_gap)
                };
                let count = firsts.iter().filter(is_followed).count() as f32;
                let scale = PAIR_SHARE * (weights[first] + weights[second]) * (K1 + 1.0);
                self.scores[section as usize] += scale * count / (count + K1);
            }
        }
        Ok(())
    }
}

fn sections_with(segment: &SegmentReader, phrase: &[(usize, String)]) -> Result<Vec<DocId>> {
    let term = |text: &str| Term::from_field_text(FIELDS.section, text);
    let terms = phrase.iter().map(|(position, text)| (*position, term(text)));
    let unscored = EnableScoring::disabled_from_schema(&FIELDS.schema);
    let weight = match terms.collect::<Vec<_>>() {
        terms if terms.len() > 1 => PhraseQuery::new_with_offset(terms).weight(unscored)?,
        mut terms => {
            TermQuery::new(terms.remove(0).1, IndexRecordOption::Basic).weight(unscored)?
        }
    };
    let mut sections = Vec::new();
    weight.for_each_no_score(segment, &mut |found| sections.extend_from_slice(found))?;
    Ok(sections)
}
