//! Reads, parses and adds the files between two commits, on several threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use tantivy::indexer::UserOperation;
use tantivy::{IndexWriter, TantivyError};
use toolbooth_toolkit::folder::Stamp;
use toolbooth_util::parallel;

use super::document::Document;
use super::record::{ContentHash, Include, Record, StampHash, State, position};
use super::schema;
use super::turn::Turn;
use crate::page::{Page, PageInfo};
use crate::text::Analyzer;

/// The bytes of text to add between commits. This limits memory use, because tantivy bounds its
/// queue by the number of documents and not by their size.
const BATCH_BYTES: usize = 4 << 20;
/// What a section counts for besides its text, since each document has buffers of its own.
const SECTION_BYTES: usize = 400;

pub struct Batch<'a> {
    pub writer: &'a IndexWriter<Document>,
    pub known: &'a [Arc<Record>],
    pub turn: &'a Turn,
    pub progress: &'a Progress,
    pub bytes: AtomicUsize,
}

/// A file to be indexed.
pub trait Input: Sync {
    fn path(&self) -> &str;
    fn stamp(&self) -> Option<Stamp>;
    /// Reads the file with what it includes. An error says why it is skipped, and how to fix that.
    fn bytes(&self, includes: &mut Vec<Include>) -> Result<Vec<u8>, String>;
    fn page(&self, bytes: &[u8]) -> Result<Page, Skip>;
    /// Whether the files that it included are still as they were.
    fn has_same(&self, includes: &[Include]) -> bool;
}

/// Why a file is left out of the index. Each message also says how to fix the problem.
pub enum Skip {
    /// The same bytes would fail again.
    Permanent(String),
    /// The failure may be temporary, so the file is tried again at the next start.
    Temporary(String),
    /// The file is still being converted. The index keeps its previous version, if any.
    Pending,
}

#[derive(Debug, Default)]
pub struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
    /// Set by another thread to cancel indexing.
    pub stop: AtomicBool,
}

impl Batch<'_> {
    pub fn run<'i, I: Input + 'i>(
        &self,
        queue: &Mutex<impl Iterator<Item = (&'i I, u64)> + Send>,
    ) -> tantivy::Result<Vec<Record>> {
        let next = || {
            let goes_on = self.bytes.load(Relaxed) < BATCH_BYTES
                && !self.progress.stop.load(Relaxed)
                && !self.turn.should_end();
            goes_on.then(|| queue.lock().ok()?.next())?
        };
        let work = || -> tantivy::Result<Vec<_>> {
            let mut analyzer = Analyzer::default();
            let records = std::iter::from_fn(next).map(|(input, id)| {
                let record = self.record(input, id, &mut analyzer)?;
                self.progress.done.fetch_add(1, Relaxed);
                Ok(record)
            });
            records.filter_map(Result::transpose).collect()
        };
        let threads = parallel::threads();
        thread::scope(|scope| {
            let mut records = Vec::new();
            for worker in (0..threads).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
                records.extend(worker.join().map_err(|_| TantivyError::Poisoned)??);
            }
            Ok(records)
        })
    }

    fn record(
        &self,
        input: &impl Input,
        id: u64,
        analyzer: &mut Analyzer,
    ) -> tantivy::Result<Option<Record>> {
        let (path, mut includes) = (input.path(), Vec::new());
        let read = input.bytes(&mut includes);
        includes.sort();
        includes.dedup();
        let stamp = StampHash::of(input.stamp()).filter(|_| read.is_ok());
        let mut digest = read.as_deref().ok().and_then(ContentHash::of);
        let known = position(self.known, path).map(|at| &self.known[at]);
        let parse = || {
            let page = input.page(&read?)?;
            let bytes = page.text.len() + page.sections.len() * SECTION_BYTES;
            Ok((bytes, page.info.clone(), schema::documents(id, path, page, analyzer)))
        };
        let skipped = |cause: String| (State::Skipped(cause.into()), PageInfo::default());
        let (state, info) = match known.filter(|known| digest.is_some() && known.digest == digest) {
            Some(known) => (known.state.clone(), known.info()),
            None => match catch_unwind(AssertUnwindSafe(parse)) {
                Ok(Ok((bytes, info, documents))) => {
                    self.bytes.fetch_add(bytes, Relaxed);
                    self.writer.run(documents.into_iter().map(UserOperation::Add))?;
                    (State::Indexed(id), info)
                }
                Ok(Err(Skip::Permanent(cause))) => skipped(cause),
                Ok(Err(Skip::Temporary(cause))) => {
                    digest = None;
                    skipped(cause)
                }
                Ok(Err(Skip::Pending)) => return Ok(None),
                Err(_) => {
                    skipped("it made the parser fail; save it again, or use `exclude`".into())
                }
            },
        };
        let mut record = Record::new(path, state, info, includes);
        (record.stamp, record.digest) = (stamp, digest);
        Ok(Some(record))
    }
}

impl From<String> for Skip {
    fn from(cause: String) -> Self {
        Self::Permanent(cause)
    }
}
