//! The collections that one search covers, treated as a single corpus.

use std::sync::Arc;

use tantivy::postings::TermInfo;
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocSet, InvertedIndexReader, SegmentReader, Term};
use toolbooth_util::name::composed;

use crate::index::{Entry, Snapshot, Totals};

pub struct Corpus {
    /// Each collection's name and index.
    pub entries: Vec<(String, Arc<Snapshot>)>,
    /// The folder to which hits are limited, in NFC and without slashes at its ends.
    folder: String,
}

impl Corpus {
    pub fn under(folder: &str) -> Self {
        let folder = composed(folder.trim());
        let names = folder.split(['/', '\\']).filter(|name| !["", "."].contains(name));
        Self { entries: Vec::new(), folder: names.collect::<Vec<_>>().join("/") }
    }

    pub fn has_folder(&self) -> bool {
        !self.folder.is_empty()
    }

    pub fn admits(&self, page: &Entry) -> bool {
        let is_whole_name = |rest: &str| rest.is_empty() || rest.starts_with('/');
        !self.has_folder()
            || composed(&page.path).strip_prefix(&self.folder).is_some_and(is_whole_name)
    }

    pub fn is_empty(&self) -> bool {
        !self.entries.iter().flat_map(|(_, snapshot)| &snapshot.pages).any(|page| self.admits(page))
    }

    /// Returns the segments of all collections, one collection after another.
    pub fn segments(&self) -> impl Iterator<Item = &SegmentReader> {
        self.entries.iter().flat_map(|(_, snapshot)| snapshot.searcher.segment_readers())
    }

    pub fn totals(&self, field: Field) -> Totals {
        let each = self.entries.iter().map(|(_, snapshot)| snapshot.totals(field));
        each.fold(Totals::default(), |sum, one| Totals {
            documents: sum.documents + one.documents,
            terms: sum.terms + one.terms,
        })
    }

    /// Returns those of `terms` that occur in any document, including deleted documents.
    pub fn present(&self, field: Field, terms: Vec<String>) -> tantivy::Result<Vec<String>> {
        let indexes = self.segments().map(|segment| segment.inverted_index(field));
        let indexes = indexes.collect::<Result<Vec<_>, _>>()?;
        let is_present = |term: &String| {
            indexes.iter().any(|index| matches!(index.terms().term_ord(term), Ok(Some(_))))
        };
        Ok(terms.into_iter().filter(is_present).collect())
    }

    /// Counts the live documents that contain a term.
    pub fn frequency(&self, term: &Term) -> tantivy::Result<u64> {
        let mut count = 0;
        for segment in self.segments() {
            let index = segment.inverted_index(term.field())?;
            if let Some(info) = index.get_term_info(term)? {
                count += live_documents(segment, &index, &info)?;
            }
        }
        Ok(count)
    }
}

/// Counts a segment's documents that contain a term. tantivy's own count includes deleted ones.
pub fn live_documents(
    segment: &SegmentReader,
    index: &InvertedIndexReader,
    term: &TermInfo,
) -> tantivy::Result<u64> {
    Ok(u64::from(match segment.alive_bitset() {
        Some(alive) => {
            index.read_postings_from_terminfo(term, IndexRecordOption::Basic)?.count(alive)
        }
        None => term.doc_freq,
    }))
}
