//! The `docs_search` tool.

mod corpus;
mod fusion;
mod meaning;
pub mod query;
mod rank;
pub mod snippet;
mod spelling;

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use toolbooth_registry::{
    Answer, Arguments, Caller, Context, Kind, LocalBoxFuture, Output, Param, Spec, Tool, ToolError,
    json_len,
};
use toolbooth_util::text::listed;

use super::index::{Entry, Snapshot, StoredSection};
use super::text::Analyzer;
use super::{Collection, Collections, language, uri};
use corpus::Corpus;
use fusion::{Fused, Place};
use meaning::Meaning;
use query::Query;

/// The target size of one hit as JSON, chosen so that five hits fit in about 3 KB.
const HIT_BYTES: usize = 590;
/// How many of a page's first sections are looked at for one that has prose.
const MAX_LEADING_SECTIONS: u32 = 8;
/// A search that has waited this long for a core starts anyway, so that slow ones hold up no other.
const MAX_CORE_WAIT: Duration = Duration::from_millis(100);

/// Searches that share a core would push each other out of its caches. The one extra permit lets
/// the next search start as soon as one ends.
static CORES: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from) + 1)
});

thread_local! {
    static ANALYZER: RefCell<Analyzer> = RefCell::default();
}

pub struct Search {
    spec: Spec,
    collections: Collections,
}

#[derive(Serialize)]
struct Hit {
    uri: String,
    path: String,
    title: String,
    section: String,
    snippet: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    translations: Vec<String>,
}

impl Search {
    pub fn new(collections: Collections) -> Self {
        Self { spec: Self::spec_in(&collections, &Caller::local()), collections }
    }

    /// Builds the tool's spec for one caller. It names only the collections that they may use.
    fn spec_in(collections: &Collections, caller: &Caller) -> Spec {
        let entries = collections.open_to(caller).map(|entry| match &entry.description {
            Some(description) => format!("{} ({description})", entry.collection.name),
            None => entry.collection.name.clone(),
        });
        let about = format!(
            "Search the documentation. Gives the best passage of each matching document; read on \
             with docs_read. Collections: {}.",
            entries.collect::<Vec<_>>().join("; ")
        );
        let keyword =
            "Words or a question, in the documents' language. \"Quotes\" ask for a phrase.";
        let limit = Param::new("limit", Kind::Integer, "How many documents at most.").default(5);
        let collection = Param::new("collection", Kind::String, "Search only this collection.");
        let path = Param::new("path", Kind::String, "Search only under this folder.");
        let choices =
            collections.open_to(caller).map(|entry| json!(entry.collection.name)).collect();
        Spec::new("docs_search", about)
            .title("Search the documentation")
            .returns(super::results::SEARCH)
            .param(Param { max_length: Some(4000), ..Param::new("keyword", Kind::String, keyword) })
            .param(Param { minimum: Some(1.into()), maximum: Some(20.into()), ..limit })
            .param(Param { choices, ..collection.optional() })
            .param(Param { max_length: Some(4000), ..path.optional() })
    }
}

impl Tool for Search {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn spec_for(&self, caller: &Caller) -> Option<Cow<'_, Spec>> {
        match self.collections.open_to(caller).count() {
            0 => None,
            open if open == self.collections.0.len() => Some(Cow::Borrowed(&self.spec)),
            _ => Some(Cow::Owned(Self::spec_in(&self.collections, caller))),
        }
    }

    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a> {
        Box::pin(async move {
            let keyword = arguments.text("keyword").unwrap_or_default().to_owned();
            if keyword.trim().is_empty() {
                return Err(ToolError::invalid("`keyword` is blank. Give words or a question."));
            }
            let mut corpus = Corpus::under(arguments.text("path").unwrap_or_default());
            let (collections, mut left_out) = (self.collections.clone(), Vec::new());
            let selected = self.collections.select(arguments.text("collection"), cx);
            let snapshots = Collection::snapshots(&selected, cx).await?;
            for (collection, snapshot) in selected.iter().zip(snapshots) {
                match snapshot {
                    Some(snapshot) => corpus.entries.push((collection.name.clone(), snapshot)),
                    None => left_out.push(collection.name.as_str()),
                }
            }
            let helps =
                |analyzer: &mut _| meaning::helps(&keyword, &Query::parse(&keyword, analyzer));
            let has_vectors = collections.0.iter().any(|entry| entry.vectors.is_some());
            let meaning = match has_vectors && ANALYZER.with_borrow_mut(helps) {
                true => Meaning::of(&keyword, &corpus, &collections, cx).await,
                false => Meaning::default(),
            };
            let (limit, context) = (arguments.count("limit").unwrap_or(1), cx.clone());
            let run = move |analyzer: &mut _| {
                search(&collections, &corpus, &keyword, &meaning, limit, analyzer, &context)
            };
            let _core = timeout(MAX_CORE_WAIT, CORES.acquire()).await;
            let (output, of_words, of_meaning) =
                cx.blocking(|| ANALYZER.with_borrow_mut(run).map_err(ToolError::internal)).await?;
            let hint = (!left_out.is_empty()).then(|| {
                format!(
                    "Not searched, since indexing is under way: {}. Try again shortly.",
                    listed(left_out)
                )
            });
            let output = output.with_some("truncated", hint.as_ref().map(|_| true));
            let hints = hint.or(of_words.map(String::from)).into_iter().chain(of_meaning);
            Ok(output.with_some("hint", hints.reduce(|all, next| format!("{all} {next}"))))
        })
    }

    fn ready(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            self.collections.built().await;
            self.collections.embedded().await;
        })
    }
}

/// Returns the result, with the hint about its words and those about its meaning.
fn search(
    collections: &Collections,
    corpus: &Corpus,
    keyword: &str,
    meaning: &Meaning,
    limit: usize,
    analyzer: &mut Analyzer,
    cx: &Context,
) -> tantivy::Result<(Output, Option<&'static str>, Vec<String>)> {
    let (keyword, corrections) = spelling::correct(keyword, corpus, analyzer)?;
    let query = Query::parse(&keyword, analyzer);
    let language = language::detect(&keyword);
    let nearest = meaning.nearest(corpus, language);
    let depth = if nearest.is_empty() { limit } else { fusion::DEPTH };
    let ranking = rank::best(corpus, &query, language, &nearest, depth)?;
    let fused = fusion::fuse(&ranking, &nearest, limit);
    let mut hits = Vec::new();
    for &Fused { place: Place { collection_at, page, section }, has_word, .. } in &fused {
        let (collection, snapshot) = &corpus.entries[collection_at];
        let section = match has_word && (section > 0 || nearest.is_empty()) {
            true => snapshot.section(page, section)?,
            false => with_prose(snapshot, page, section)?,
        };
        let (path, title, translations) = (&page.path, &page.title, &page.translations);
        let mut hit = Hit {
            uri: uri::format(collection, path, &section.anchor),
            path: path.to_string(),
            title: title.to_string(),
            section: if section.heading.is_empty() { title.to_string() } else { section.heading },
            snippet: String::new(),
            url: None,
            translations: Vec::new(),
        };
        let room = HIT_BYTES.saturating_sub(json_len(&hit)).max(240);
        let prose = if section.prose.is_empty() { &hit.section } else { &section.prose };
        hit.snippet = snippet::best(prose, &query, &ranking.weights, room, analyzer);
        hit.url = collections.link(collection, page, &section.link);
        let others =
            translations.iter().map(|at| &snapshot.pages[*at].path).filter(|it| *it != path);
        hit.translations = others.map(|path| uri::format(collection, path, "")).collect();
        hits.push(hit);
    }
    let truncated = cx.trim_to_fit(&mut hits);
    let hint = match hits.is_empty() {
        _ if truncated => Some("More hits did not fit in one result. Narrow the question."),
        true if corpus.is_empty() && corpus.has_folder() => {
            Some("No document is under that `path`. Give a folder as the `path` of a hit has it.")
        }
        true if corpus.is_empty() => Some("There are no documents to search."),
        true if !query.phrases.is_empty() => {
            Some("No document has that exact phrase. Try it without the quotes.")
        }
        true => Some("No document has these words. Try others, or the documents' own language."),
        false if ranking.phrases_dropped => {
            Some("No document has that exact phrase. These have some of the words.")
        }
        false if query.name.is_some_and(|name| ranking.weights[name] == 0.0) => {
            Some("No document has that exact name. These have parts of it.")
        }
        false => None,
    };
    let of_meaning = fusion::hint(&fused[..hits.len()]).into_iter().chain(meaning.hint.clone());
    let output = Output::data()
        .with("matches", hits.len())
        .with_some("sample", hits.first().map(|hit| &*hit.title))
        .with("hits", json!(hits))
        .with_some("corrected", (!corrections.is_empty()).then_some(corrections))
        .with_some("truncated", truncated.then_some(true));
    Ok((output, hint, of_meaning.collect()))
}

/// Returns the first section of a passage that has prose.
fn with_prose(snapshot: &Snapshot, page: &Entry, first: u32) -> tantivy::Result<StoredSection> {
    for index in first..page.sections.min(first + MAX_LEADING_SECTIONS) {
        let section = snapshot.section(page, index)?;
        if !section.prose.is_empty() {
            return Ok(section);
        }
    }
    snapshot.section(page, first)
}
