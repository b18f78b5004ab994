//! Keeps a collection's vectors in step with its snapshots.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use toolbooth_config::Embeddings;

use super::client::{Client, Failure, shorter};
use super::disk::Disk;
use super::records::{Record, key};
use super::server::Link;
use super::store::Store;
use super::vector::Vector;
use super::{FIRST_PAUSE, MAX_PAUSE, Passage, Status, View};
use crate::index::{Entry, Snapshot};
use crate::page::{MAX_PASSAGE_BYTES, table};
use crate::publisher::State;

/// The most texts in one request. OpenAI takes 2,048, but a local server works through a request
/// before it turns to a question.
const MAX_BATCH: usize = 16;
const MAX_BATCH_TIME: Duration = Duration::from_secs(60);
/// How many failures in a row are retried before they are reported.
const MAX_QUIET_FAILURES: u32 = 2;
/// The most sections that are read for a passage.
const MAX_SECTIONS: u32 = 32;
const PUBLISH_EVERY: Duration = Duration::from_millis(250);
/// The version of the layout of a record.
const LAYOUT: &[u8] = b"1";

pub struct Embedder {
    pub name: String,
    /// What tells the collection from others that share the cache.
    pub identity: String,
    pub cache_dir: Option<PathBuf>,
    pub settings: Embeddings,
    pub link: Arc<Link>,
    pub collection: watch::Receiver<State>,
}

/// The work for one model.
struct Work<'a> {
    embedder: &'a Embedder,
    status: &'a watch::Sender<Status>,
    client: Client,
    store: Store,
    batch_size: usize,
    /// The keys of the passages that the server will not take at any length.
    refused: HashSet<u64>,
    /// How many times in a row the server has failed.
    failures: u32,
}

/// A passage that needs a vector.
struct Wanted<'a> {
    page: &'a Entry,
    page_key: u64,
    text: String,
}

impl Embedder {
    pub async fn run(self, status: &watch::Sender<Status>) {
        let mut health = self.link.health.subscribe();
        while let Ok(client) = Client::new(&self.settings) {
            let model = health.wait_for(|it| it.model.is_some()).await.map(|it| it.model.clone());
            let Ok(Some(model)) = model else { return };
            let (name, dimensions) = (&self.settings.model, model.bytes.len().to_string());
            let file =
                key(&[LAYOUT, self.identity.as_bytes(), name.as_bytes(), dimensions.as_bytes()]);
            let disk = self.cache_dir.as_ref().and_then(|folder| {
                let unusable = |error: &_| log::info!("{}: no vector cache: {error}", self.name);
                Disk::open(folder, file).inspect_err(unusable).ok()
            });
            let (store, refused) = (Store::open(model.clone(), disk), HashSet::new());
            let (embedder, batch_size) = (&self, MAX_BATCH);
            let work = Work { embedder, status, client, store, batch_size, refused, failures: 0 };
            let is_current = |other: &Arc<Vector>| Arc::ptr_eq(other, &model);
            tokio::select! {
                biased;
                _ = health.wait_for(|it| !it.model.as_ref().is_some_and(is_current)) => {}
                () = work.follow() => return,
            }
            log::warn!(
                "{}: the server's model has changed, so all vectors are made anew",
                self.name
            );
            status.send_replace(Status::default());
        }
    }

    fn snapshot(&self) -> Option<Arc<Snapshot>> {
        Some(self.collection.borrow().published.as_ref()?.snapshot.clone())
    }

    fn is_current(&self, snapshot: &Arc<Snapshot>) -> bool {
        self.snapshot().is_some_and(|current| Arc::ptr_eq(&current, snapshot))
    }
}

/// The passages of one snapshot, and the key of each. The openings of all pages come first.
struct Passages {
    snapshot: Arc<Snapshot>,
    places: Arc<[Passage]>,
    keys: Vec<u64>,
}

impl Passages {
    fn of(snapshot: Arc<Snapshot>) -> Self {
        let pages = || (0..).zip(&snapshot.pages);
        let later = pages().flat_map(|(page, entry)| {
            entry.passages().iter().map(move |&section| Passage { page, section })
        });
        let openings = pages().map(|(page, _)| Passage { page, section: 0 });
        let places: Arc<[_]> = openings.chain(later).collect();
        Self { keys: places.iter().map(|it| page_key(&snapshot, *it)).collect(), places, snapshot }
    }
}

/// Identifies a passage without reading its text. The rest of the key covers what else decides how
/// a file's bytes are read.
fn page_key(snapshot: &Snapshot, passage: Passage) -> u64 {
    let page = &snapshot.pages[passage.page as usize];
    let Some(digest) = page.digest else {
        return key(&[text_of(snapshot, passage).unwrap_or_default().as_bytes()]);
    };
    let extension = page.path.rsplit('.').next().unwrap_or_default().as_bytes();
    let (title, version) = (page.title.as_bytes(), env!("CARGO_PKG_VERSION").as_bytes());
    key(&[&digest.to_bytes(), &passage.section.to_le_bytes(), title, extension, version])
}

impl Work<'_> {
    async fn follow(mut self) {
        let (embedder, mut changes) = (self.embedder, self.embedder.collection.clone());
        loop {
            changes.mark_unchanged();
            let Some(snapshot) = embedder.snapshot() else {
                self.status.send_replace(Status::default());
                match changes.changed().await {
                    Ok(()) => continue,
                    Err(_) => return,
                }
            };
            let passages = Passages::of(snapshot.clone());
            while embedder.is_current(&snapshot) {
                if self.publish(&passages) {
                    while embedder.is_current(&snapshot) {
                        // The manual's index never changes, and its sender is gone.
                        if changes.changed().await.is_err() {
                            std::future::pending::<()>().await;
                        }
                        self.store.touch();
                    }
                } else if let Err(failure) = self.fill(&passages).await {
                    self.publish(&passages);
                    self.back_off(failure).await;
                }
            }
        }
    }

    /// Gives the searches the vectors that there are. Returns whether that is all of them.
    fn publish(&mut self, Passages { snapshot, places, keys }: &Passages) -> bool {
        let rows: Vec<_> = keys.iter().map(|key| self.store.row(*key).unwrap_or(0)).collect();
        let made = rows.iter().filter(|row| **row != 0).count();
        let total = made + keys.iter().filter(|key| self.lacks(**key)).count();
        let (model, records) = (self.store.model.clone(), self.store.records.clone());
        let view = View {
            snapshot: snapshot.clone(),
            model,
            records,
            passages: places.clone(),
            rows,
            made,
            total,
        };
        if made == total {
            (self.failures, self.batch_size) = (0, MAX_BATCH);
            log::info!("{}: {made} vectors ready", self.embedder.name);
        }
        self.status.send_modify(|status| {
            status.view = Some(view.into());
            status.stopped.take_if(|_| self.failures == 0);
        });
        made == total
    }

    fn lacks(&self, page_key: u64) -> bool {
        self.store.row(page_key).is_none() && !self.refused.contains(&page_key)
    }

    /// Makes the missing vectors. It stops early if there is a newer snapshot.
    async fn fill(&mut self, passages: &Passages) -> Result<(), Failure> {
        let Passages { snapshot, places, keys } = passages;
        let mut pages = places.iter().zip(keys).peekable();
        let (mut published, mut is_identified) = (Instant::now(), false);
        while pages.peek().is_some() {
            let (mut batch, mut records) = (Vec::<Wanted>::new(), Vec::new());
            if self.embedder.link.keeps_questions_waiting() {
                self.batch_size = self.batch_size.div_ceil(2);
            }
            let missing = pages.by_ref().filter(|(_, key)| self.lacks(**key));
            for (&passage, &page_key) in missing.take(self.batch_size) {
                let page = &snapshot.pages[passage.page as usize];
                let text = text_of(snapshot, passage).map_err(|error| {
                    Failure::Other(format!("a page cannot be read from the index: {error}"))
                })?;
                let text_key = key(&[text.as_bytes()]);
                match self.store.vector_of_text(text_key) {
                    Some(vector) => records.extend(Record::encode(page_key, text_key, &vector)),
                    None => batch.push(Wanted { page, page_key, text }),
                }
            }
            let mut result = Ok(());
            if !batch.is_empty() {
                let _turn = self.embedder.link.turn.lock().await;
                if !std::mem::replace(&mut is_identified, true) {
                    self.identify().await?;
                }
                result = self.embed(&batch, &mut records).await;
            }
            if !records.is_empty() {
                self.store.add(&records);
                self.failures = 0;
            }
            result?;
            // Until every page has its record, an unused one may still be wanted for its text.
            if pages.peek().is_none() {
                self.store.compact(keys);
            }
            if !self.embedder.is_current(snapshot) {
                break;
            }
            if pages.peek().is_some() && published.elapsed() > PUBLISH_EVERY {
                self.publish(passages);
                published = Instant::now();
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// Adds a record for each page. Servers do not say which text they refuse or why in any common
    /// way, so a refused request is halved until it is one text, and then that text is.
    async fn embed(&mut self, batch: &[Wanted<'_>], records: &mut Vec<u8>) -> Result<(), Failure> {
        let mut requests = vec![batch.iter().map(|it| (it, &*it.text)).collect::<Vec<_>>()];
        while let Some(mut request) = requests.pop() {
            let texts: Vec<_> = request.iter().map(|(_, text)| *text).collect();
            match self.client.embed_patiently(&texts, MAX_BATCH_TIME).await {
                Ok(vectors) if vectors[0].bytes.len() != self.store.model.bytes.len() => {
                    return Err(Failure::Other("its vectors differ in length".into()));
                }
                Ok(vectors) => {
                    for ((wanted, _), vector) in request.iter().zip(&vectors) {
                        let text_key = key(&[wanted.text.as_bytes()]);
                        records.extend(Record::encode(wanted.page_key, text_key, vector));
                    }
                }
                Err(Failure::Refused(_)) if request.len() > 1 => {
                    requests.extend([request.split_off(request.len() / 2), request]);
                }
                Err(Failure::Refused(status)) => {
                    // A server that refuses everything is down, and the text is not to blame.
                    self.identify().await?;
                    let (wanted, text) = request[0];
                    requests.extend(shorter(text).map(|half| vec![(wanted, half)]));
                    if shorter(text).is_none() {
                        let (name, path) = (&self.embedder.name, &wanted.page.path);
                        log::warn!(
                            "{name}: a passage of {path} has no vector, as the server answered {status}"
                        );
                        self.refused.insert(wanted.page_key);
                    }
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    /// Fails unless the server answers, and still with the model whose vectors we have.
    async fn identify(&self) -> Result<(), Failure> {
        let started = Instant::now();
        let model = self.embedder.link.record(self.client.probe().await, started.elapsed())?;
        let is_same = Arc::ptr_eq(&model, &self.store.model);
        is_same.then_some(()).ok_or_else(|| Failure::Other("its model has changed".into()))
    }

    async fn back_off(&mut self, failure: Failure) {
        let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.failures)).min(MAX_PAUSE);
        self.failures += 1;
        if matches!(failure, Failure::Slow) {
            self.batch_size = self.batch_size.div_ceil(2);
        }
        if self.failures > MAX_QUIET_FAILURES || matches!(failure, Failure::Busy(..)) {
            let name = &self.embedder.name;
            self.status.send_modify(|status| {
                if status.stopped.replace(failure.clone()).is_none() {
                    log::warn!("{name}: making vectors failed, and is tried again: {failure}");
                }
            });
        }
        let mut health = self.embedder.link.health.subscribe();
        let is_down = health.borrow().outage.is_some();
        if is_down {
            let _ = timeout(MAX_PAUSE, health.wait_for(|health| health.outage.is_none())).await;
        } else {
            sleep(pause.max(failure.wait())).await;
        }
    }
}

/// Returns the text that stands for a passage: the page's title, and then headings and prose.
fn text_of(
    snapshot: &Snapshot,
    Passage { page, section: first }: Passage,
) -> tantivy::Result<String> {
    let page = &snapshot.pages[page as usize];
    let mut text = page.title.to_string();
    for index in first..page.sections.min(first + MAX_SECTIONS) {
        let section = snapshot.section(page, index)?;
        let heading = if *section.heading == *page.title { "" } else { &section.heading };
        for block in [heading].into_iter().chain(table::with_headings(&section.prose).split("\n\n"))
        {
            for (at, word) in block.split_whitespace().enumerate() {
                text.extend([if at == 0 { "\n" } else { " " }, word]);
                if text.len() >= MAX_PASSAGE_BYTES {
                    text.truncate(text.floor_char_boundary(MAX_PASSAGE_BYTES));
                    return Ok(text);
                }
            }
        }
    }
    Ok(text)
}
