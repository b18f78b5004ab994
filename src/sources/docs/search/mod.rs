//! `docs_search`.

mod corpus;
mod query;
mod rank;
mod snippet;
mod spelling;

use std::cell::RefCell;

use serde::Serialize;
use serde_json::json;

use super::text::Analyzer;
use super::{Library, uri};
use crate::registry::{
    Answer, Arguments, Context, Kind, LocalBoxFuture, Output, Param, Spec, Tool, ToolError,
    json_len,
};
use corpus::Corpus;
use query::Query;

/// What one hit should take as JSON, so that five fit in about 3 KB.
const HIT_BYTES: usize = 590;

thread_local! {
    static ANALYZER: RefCell<Analyzer> = RefCell::default();
}

pub struct Search {
    spec: Spec,
    library: Library,
}

#[derive(Serialize)]
struct Hit {
    uri: String,
    path: String,
    title: String,
    section: String,
    snippet: String,
}

impl Search {
    pub fn new(library: Library) -> Self {
        let shelves = library.select(None).map(|collection| match &collection.description {
            Some(description) => format!("{} ({description})", collection.name),
            None => collection.name.clone(),
        });
        let about = format!(
            "Search the documentation. Gives the best passage of each matching document; read on \
             with docs_read. Collections: {}.",
            shelves.collect::<Vec<_>>().join("; ")
        );
        let keyword =
            "Words or a question, in the documents' language. \"Quotes\" ask for a phrase.";
        let limit = Param::new("limit", Kind::Integer, "How many documents at most.").default(5);
        let collection = Param::new("collection", Kind::String, "Search only this collection.");
        let choices = library.select(None).map(|collection| json!(collection.name)).collect();
        let spec = Spec::new("docs_search", about)
            .param(Param { max_length: Some(4000), ..Param::new("keyword", Kind::String, keyword) })
            .param(Param { minimum: Some(1.into()), maximum: Some(20.into()), ..limit })
            .param(Param { choices, ..collection.optional() });
        Self { spec, library }
    }
}

impl Tool for Search {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn call<'a>(&'a self, arguments: Arguments, cx: &'a Context) -> Answer<'a> {
        Box::pin(async move {
            let keyword = arguments.text("keyword").unwrap_or_default().to_owned();
            if keyword.trim().is_empty() {
                return Err(ToolError::invalid("`keyword` is blank. Give words or a question."));
            }
            let mut corpus = Corpus::default();
            for collection in self.library.select(arguments.text("collection")) {
                corpus.shelves.push((collection.name.clone(), collection.snapshot(cx).await?));
            }
            let (limit, context) = (arguments.count("limit").unwrap_or(1), cx.clone());
            cx.blocking(move || {
                ANALYZER
                    .with_borrow_mut(|analyzer| {
                        search(&corpus, &keyword, limit, analyzer, &context)
                    })
                    .map_err(ToolError::internal)
            })
            .await
        })
    }

    fn ready(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(self.library.built())
    }
}

fn search(
    corpus: &Corpus,
    keyword: &str,
    limit: usize,
    analyzer: &mut Analyzer,
    cx: &Context,
) -> tantivy::Result<Output> {
    let (keyword, corrections) = spelling::correct(keyword, corpus, analyzer)?;
    let query = Query::parse(&keyword, analyzer);
    let ranking = rank::best(corpus, &query, limit)?;
    let mut hits = Vec::new();
    for found in &ranking.pages {
        let (collection, snapshot) = &corpus.shelves[found.shelf];
        let section = snapshot.section(found.page, found.section)?;
        let mut hit = Hit {
            uri: uri::format(collection, &found.page.path, &section.anchor),
            path: found.page.path.clone(),
            title: found.page.title.clone(),
            section: if section.heading.is_empty() {
                found.page.title.clone()
            } else {
                section.heading
            },
            snippet: String::new(),
        };
        let room = HIT_BYTES.saturating_sub(json_len(&hit)).max(240);
        let prose = if section.prose.is_empty() { &hit.section } else { &section.prose };
        hit.snippet = snippet::best(prose, &query, &ranking.worth, room, analyzer);
        hits.push(hit);
    }
    let truncated = cx.trim_to_fit(&mut hits);
    let hint = match hits.is_empty() {
        _ if truncated => Some("More hits did not fit in one result. Narrow the question."),
        true if corpus.is_empty() => Some("There are no documents to search."),
        true if !query.phrases.is_empty() => {
            Some("No document has that exact phrase. Try it without the quotes.")
        }
        true => Some("No document has these words. Try others, or the documents' own language."),
        false if ranking.phrases_dropped => {
            Some("No document has that exact phrase. These have some of the words.")
        }
        false if query.name.is_some_and(|name| ranking.worth[name] == 0.0) => {
            Some("No document has that exact name. These have parts of it.")
        }
        false => None,
    };
    Ok(Output::data()
        .with("matches", hits.len())
        .with_some("sample", hits.first().map(|hit| &*hit.title))
        .with("hits", json!(hits))
        .with_some("corrected", (!corrections.is_empty()).then_some(corrections))
        .with_some("truncated", truncated.then_some(true))
        .with_some("hint", hint))
}
