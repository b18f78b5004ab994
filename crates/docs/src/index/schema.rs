//! How a page is laid out in tantivy: one document for the page, then one for each section.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions,
};

use super::document::{Content, Document};
use super::terms::{self, Terms};
use crate::page::{Page, Section};
use crate::text::Analyzer;

pub const ID: &str = "id";
/// Past this many bytes, a page is prepared in a way that takes more time and less memory.
const LARGE_BYTES: usize = 2 << 20;
pub static FIELDS: LazyLock<Fields> = LazyLock::new(Fields::new);

pub struct Fields {
    pub schema: Schema,
    /// The page id, which a page shares with its sections.
    pub id: Field,
    /// The terms of a whole page: its title three times, the words of its path, and all its text.
    pub page: Field,
    pub title: Field,
    /// Like `page`, but its text is the parent headings, the heading twice and one section's prose.
    pub section: Field,
    /// The page's longer words, unstemmed. They are the dictionary for spelling correction.
    pub words: Field,
    pub outline: Field,
    pub heading: Field,
    pub anchor: Field,
    pub link: Field,
    pub source: Field,
    pub prose: Field,
}

/// One section in a page's outline.
#[derive(Debug, Deserialize, Serialize)]
pub struct OutlineEntry {
    pub level: u8,
    pub heading: String,
    pub anchor: String,
    pub alias: Option<String>,
    pub link: String,
    /// The length of its text in characters.
    pub length: usize,
}

impl Fields {
    fn new() -> Self {
        let indexed = |record| {
            let indexing = TextFieldIndexing::default().set_tokenizer(terms::TOKENIZER);
            TextOptions::default().set_indexing_options(indexing.set_index_option(record))
        };
        let mut schema = Schema::builder();
        Self {
            id: schema.add_u64_field(ID, INDEXED | FAST),
            page: schema.add_text_field("page", indexed(IndexRecordOption::WithFreqs)),
            title: schema.add_text_field("title", indexed(IndexRecordOption::WithFreqs)),
            section: schema
                .add_text_field("section", indexed(IndexRecordOption::WithFreqsAndPositions)),
            words: schema.add_text_field("words", indexed(IndexRecordOption::Basic)),
            outline: schema.add_text_field("outline", STORED),
            heading: schema.add_text_field("heading", STORED),
            anchor: schema.add_text_field("anchor", STORED),
            link: schema.add_text_field("link", STORED),
            source: schema.add_text_field("source", STORED),
            prose: schema.add_text_field("prose", STORED),
            schema: schema.build(),
        }
    }
}

/// Builds the tantivy document for the page, followed by one for each section in order.
pub fn documents(id: u64, path: &str, page: Page, analyzer: &mut Analyzer) -> Vec<Document> {
    let (fields, Page { info, text, sections }) = (&*FIELDS, page);
    let (text, mut words, mut seen) = (Arc::new(text), HashSet::new(), HashSet::new());
    let mut analyze = |text: &str| Terms::of(text, analyzer, &mut words);
    let title = analyze(&info.title);
    let path = analyze(path.rsplit_once('.').map_or(path, |(stem, _)| stem));
    let new = || Document(vec![(fields.id, Content::Number(id))]);
    let (mut documents, mut outline) = (vec![new()], Vec::new());
    documents[0].add(fields.title, Terms::join([&title]));
    let of_names = Arc::new(String::from(Terms::join([&title, &title, &title, &path])));
    let of_names = || Content::Part(of_names.clone(), 0..of_names.len());
    documents[0].0.push((fields.page, of_names()));
    let mut sections = sections.into_iter().peekable();
    while let Some(section) = sections.next() {
        let source = section.start..sections.peek().map_or(text.len(), |next| next.start);
        let own_heading = if section.heading == info.title { "" } else { &section.heading };
        let (mut heading, mut of_page) = (analyze(own_heading), analyze(&section.prose));
        let is_indexed = !only_introduces(&section, sections.peek());
        let (mut document, trail) = (new(), section.trail.join("\n\n"));
        let mut terms = vec![of_names()];
        if source.start <= LARGE_BYTES {
            let own = Terms::join([&analyze(&trail), &heading, &heading, &of_page]);
            terms.push(Content::Text(own.into()));
            document.add(fields.prose, section.prose);
        } else {
            let (deferred, prose) = terms::deferred(&trail, own_heading, &section.prose);
            let deferred = Arc::new(deferred);
            terms.push(Content::Part(deferred.clone(), 0..prose.end));
            document.0.push((fields.prose, Content::Part(deferred, prose)));
            // That far into a page, repeating a term adds next to nothing to its score.
            (heading, of_page) = (heading.unseen(&mut seen), of_page.unseen(&mut seen));
        }
        if is_indexed {
            document.0.extend(terms.into_iter().map(|terms| (fields.section, terms)));
        }
        let Section { level, heading: name, anchor, alias, link, .. } = section;
        if level != Section::CONTINUED {
            documents[0].add(fields.page, heading);
        }
        documents[0].add(fields.page, of_page);
        document.add(fields.heading, &name);
        document.add(fields.anchor, &anchor);
        document.add(fields.link, &link);
        let length = text[source.clone()].chars().count();
        document.0.push((fields.source, Content::Part(text.clone(), source)));
        documents.push(document);
        outline.push(OutlineEntry { level, heading: name, anchor, alias, link, length });
    }
    documents[0].add(fields.words, Terms::verbatim(words.iter().map(String::as_str)));
    documents[0].add(fields.outline, serde_json::to_string(&outline).unwrap_or_default());
    documents
}

/// Whether a section has no prose and only leads to a subsection. It would make a poor search hit,
/// and its heading is indexed with the subsection anyway.
fn only_introduces(section: &Section, next: Option<&Section>) -> bool {
    let leads_to = |next: &Section| section.level == Section::OPENING || next.level > section.level;
    section.prose.is_empty() && next.is_some_and(leads_to)
}
