//! A collection's index. Readers only ever see a complete [`Snapshot`].

mod batch;
mod cache;
mod directory;
mod document;
mod record;
mod schema;
mod terms;
mod turn;
mod writer;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use tantivy::schema::{Field, Value};
use tantivy::{DocAddress, Searcher, TantivyDocument};

use crate::language::{Language, link_translations};
pub use batch::{Input, Progress, Skip};
pub use cache::Cache;
use record::State;
pub use record::{Include, Record, StampHash};
pub use schema::{FIELDS, OutlineEntry};
pub use writer::Writer;

pub struct Snapshot {
    pub searcher: Searcher,
    /// Sorted by path.
    pub pages: Vec<Entry>,
    /// The path of each file that is not indexed, with the reason and the fix. Sorted by path.
    pub skipped: Vec<(String, String)>,
    pub bytes: usize,
    /// Whether the cache had this index when the snapshot was made.
    pub is_saved: bool,
    /// Counts that omit deleted documents, so that a score does not depend on earlier edits.
    totals: HashMap<Field, Totals>,
}

/// A page in the index. Its sections are the tantivy documents that directly follow `address`.
#[derive(Debug)]
pub struct Entry {
    record: Arc<Record>,
    /// The indexes of this page and of its translations among the pages, or none if it has none.
    pub translations: Box<[usize]>,
    /// Its language, if it has translations.
    pub language: Option<Language>,
    pub address: DocAddress,
    pub sections: u32,
}

impl Deref for Entry {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub documents: u64,
    pub terms: u64,
}

#[derive(Debug)]
pub struct StoredSection {
    pub heading: String,
    pub anchor: String,
    pub link: String,
    pub source: String,
    pub prose: String,
}

impl Snapshot {
    pub fn totals(&self, field: Field) -> Totals {
        self.totals.get(&field).copied().unwrap_or_default()
    }

    pub fn outline(&self, page: &Entry) -> tantivy::Result<Vec<OutlineEntry>> {
        let document: TantivyDocument = self.searcher.doc(page.address)?;
        Ok(serde_json::from_str(&text(&document, FIELDS.outline))?)
    }

    pub fn section(&self, page: &Entry, index: u32) -> tantivy::Result<StoredSection> {
        let address = DocAddress::new(page.address.segment_ord, page.address.doc_id + 1 + index);
        let document: TantivyDocument = self.searcher.doc(address)?;
        Ok(StoredSection {
            heading: text(&document, FIELDS.heading),
            anchor: text(&document, FIELDS.anchor),
            link: text(&document, FIELDS.link),
            source: text(&document, FIELDS.source),
            prose: text(&document, FIELDS.prose),
        })
    }

    /// The `records` are sorted by path.
    fn new(
        searcher: Searcher,
        records: &[Arc<Record>],
        skipped: Vec<(String, String)>,
        bytes: usize,
    ) -> tantivy::Result<Self> {
        let id = |(at, record): (usize, &Arc<Record>)| match record.state {
            State::Indexed(id) => Some((id, at)),
            State::Skipped(_) => None,
        };
        let mut by_id: Vec<_> = records.iter().enumerate().filter_map(id).collect();
        by_id.sort_unstable();
        // For each record, where its page is and how many documents that has.
        let mut places = vec![(DocAddress::new(0, 0), 0); records.len()];
        let mut totals = HashMap::<Field, Totals>::new();
        for (ordinal, segment) in (0..).zip(searcher.segment_readers()) {
            let ids = segment.fast_fields().u64(schema::ID)?;
            let alive = || (0..segment.max_doc()).filter(|doc| !segment.is_deleted(*doc));
            // A page is added as one group, which tantivy keeps together and in order, and most
            // pages were added just after the one before them. `last` is an index into `by_id`.
            let mut last = 0;
            for doc in alive() {
                let id = ids.first(doc).unwrap_or_default();
                let is_it = |at: &usize| by_id.get(*at).is_some_and(|(other, _)| *other == id);
                let search = || by_id.binary_search_by_key(&id, |(id, _)| *id).ok();
                let Some(at) = (last..last + 2).find(is_it).or_else(search) else { continue };
                let (address, count) = &mut places[by_id[at].1];
                if *count == 0 {
                    *address = DocAddress::new(ordinal, doc);
                }
                (*count, last) = (*count + 1, at);
            }
            for field in [FIELDS.page, FIELDS.title, FIELDS.section] {
                let (lengths, total) =
                    (segment.get_fieldnorms_reader(field)?, totals.entry(field).or_default());
                for length in alive().map(|doc| lengths.fieldnorm(doc)) {
                    total.documents += u64::from(length > 0);
                    total.terms += u64::from(length);
                }
            }
        }
        let mut entries = Vec::with_capacity(by_id.len());
        for (record, (address, count)) in records.iter().zip(places).filter(|(_, it)| it.1 > 0) {
            let (record, translations) = (record.clone(), Box::default());
            entries.push(Entry {
                record,
                translations,
                language: None,
                address,
                sections: count - 1,
            });
        }
        link_translations(&mut entries);
        Ok(Self { searcher, pages: entries, skipped, bytes, is_saved: false, totals })
    }
}

fn text(document: &TantivyDocument, field: Field) -> String {
    document.get_first(field).and_then(|value| value.as_str()).unwrap_or_default().to_owned()
}
