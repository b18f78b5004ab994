//! Finds the pages that are nearest to a question in meaning.

use std::sync::Arc;
use std::time::Instant;

use tokio::time::timeout;
use toolbooth_registry::Context;
use toolbooth_util::text::listed;

use super::corpus::Corpus;
use super::fusion::{DEPTH, Place};
use super::query::Query;
use crate::collections::Collections;
use crate::index::{Entry, Snapshot};
use crate::vectors::{MAX_QUESTION_TIME, Target, View};

/// What a passage after the opening counts for, since a long page has more chances to seem near.
const LATER_PASSAGE: f32 = 0.98;
const UNAVAILABLE: &str = "Searched by keyword only, since the embeddings server is down or slow.";

/// The default is a search by keyword alone.
#[derive(Default)]
pub struct Meaning {
    target: Option<Target>,
    /// The vectors to search, each with its collection's position in the corpus.
    views: Vec<(usize, Arc<View>)>,
    /// Says what could not be searched by meaning.
    pub hint: Option<String>,
}

/// Whether vectors help a query. They would rank look-alikes above an exact name, code or phrase.
pub fn helps(keyword: &str, query: &Query) -> bool {
    let word = keyword.trim();
    let is_code = word.bytes().all(|byte| byte.is_ascii_graphic())
        && word.bytes().any(|byte| byte.is_ascii_digit());
    query.name.is_none() && query.phrases.is_empty() && !query.terms.is_empty() && !is_code
}

impl Meaning {
    /// Gets the question's vector, unless the server is known to be down or too few pages have one.
    pub async fn of(question: &str, corpus: &Corpus, all: &Collections, cx: &Context) -> Self {
        let (started, time) = (Instant::now(), MAX_QUESTION_TIME.min(cx.time_left() / 2));
        let unavailable = || Self { hint: Some(UNAVAILABLE.into()), ..Self::default() };
        let (mut server, mut views, mut unfinished) = (None, Vec::new(), Vec::new());
        for (at, (name, snapshot)) in corpus.entries.iter().enumerate() {
            let Some(vectors) = all.vectors(name).filter(|_| !snapshot.pages.is_empty()) else {
                continue;
            };
            if !server.insert(&vectors.server).is_usable() {
                return unavailable();
            }
            // Just after a start, the cached vectors are only a moment away.
            let _ = timeout((time / 3).saturating_sub(started.elapsed()), vectors.loaded()).await;
            let view = vectors.view();
            if !vectors.progress().is_ok_and(|(made, total)| made == total) {
                unfinished.push(name.as_str());
            }
            // The nearest of only a few pages would rank high without being near.
            views.extend(
                view.filter(|view| view.made * 2 >= snapshot.pages.len().min(view.total))
                    .map(|view| (at, view)),
            );
        }
        let hint = (!unfinished.is_empty()).then(|| {
            format!(
                "Embeddings are still being made for {}, so some documents were searched by \
                 keyword only.",
                listed(unfinished)
            )
        });
        let Some(server) = server.filter(|_| !views.is_empty()) else {
            return Self { hint, ..Self::default() };
        };
        match server.embed(question.trim(), time.saturating_sub(started.elapsed())).await {
            Some((vector, model)) if views.iter().all(|it| Arc::ptr_eq(&it.1.model, &model)) => {
                Self { target: Some(vector.target()), views, hint }
            }
            _ => unavailable(),
        }
    }

    /// Returns the nearest pages that the search may give, best first, and one of each set of
    /// translations. `language` is that of the question.
    pub fn nearest<'a>(&self, corpus: &'a Corpus, language: Option<&str>) -> Vec<Place<'a>> {
        let Some(target) = &self.target else { return Vec::new() };
        let mut best: Vec<(f32, Place)> = Vec::new();
        for (collection_at, view) in &self.views {
            let snapshot = &corpus.entries[*collection_at].1;
            for (page, section, cosine) in view.cosines(target) {
                let cosine = if section > 0 { cosine * LATER_PASSAGE } else { cosine };
                if cosine <= best.get(DEPTH - 1).map_or(0.0, |last| last.0) || !corpus.admits(page)
                {
                    continue;
                }
                let Some(page) = unchanged(page, snapshot) else { continue };
                let place = Place { collection_at: *collection_at, page, section };
                match best.iter().position(|(_, other)| other.is_same_document(&place)) {
                    Some(at) if best[at].0 >= cosine => continue,
                    Some(at) => drop(best.remove(at)),
                    None => best.truncate(DEPTH - 1),
                }
                // A tie stays in the order of collection and path, so that all replicas agree.
                best.insert(best.partition_point(|other| other.0 >= cosine), (cosine, place));
            }
        }
        best.into_iter().map(|(_, place)| translated(place, corpus, language)).collect()
    }
}

/// Finds a page in the snapshot that is being searched, which may be newer than the vectors' own.
fn unchanged<'a>(page: &Entry, snapshot: &'a Snapshot) -> Option<&'a Entry> {
    let at = snapshot.pages.binary_search_by(|other| other.path.cmp(&page.path)).ok()?;
    Some(&snapshot.pages[at]).filter(|current| current.digest == page.digest)
}

/// Prefers the translation in the question's language, as the ranking by keyword does.
fn translated<'a>(place: Place<'a>, corpus: &'a Corpus, language: Option<&str>) -> Place<'a> {
    let pages = &corpus.entries[place.collection_at].1.pages;
    let is_preferred = |page: &&Entry| {
        language.is_some() && page.detected.as_deref() == language && corpus.admits(page)
    };
    let others = place.page.translations.iter().map(|at| &pages[*at]);
    let page = [place.page].into_iter().chain(others).find(is_preferred);
    let page = page.unwrap_or(place.page);
    // A translation most likely has the same sections if it has as many.
    let section = if page.sections == place.page.sections { place.section } else { 0 };
    Place { page, section, ..place }
}
