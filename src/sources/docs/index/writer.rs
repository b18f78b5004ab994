//! Brings an index up to date with a list of files, reading only those that changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use sha2::{Digest, Sha256};
use tantivy::directory::RamDirectory;
use tantivy::indexer::{LogMergePolicy, UserOperation};
use tantivy::{Index, IndexWriter, ReloadPolicy, TantivyError, Term};

use super::schema::{self, FIELDS};
use super::{Snapshot, terms};
use crate::folder::Stamp;
use crate::sources::docs::page::Page;
use crate::sources::docs::text::Analyzer;

/// Text between commits. tantivy's queue is bounded in documents, not bytes, so this bounds memory.
const BATCH_BYTES: usize = 8 << 20;

pub struct Writer {
    directory: RamDirectory,
    index: Index,
    files: BTreeMap<String, Record>,
    next_id: u64,
    changes: usize,
}

struct Record {
    /// Absent if the file must be read again next time.
    stamp: Option<Stamp>,
    /// Of the content. In a fresh checkout every stamp is new, though few files are.
    digest: Option<u128>,
    state: State,
}

#[derive(Clone, PartialEq, Eq)]
enum State {
    Indexed { id: u64, title: String },
    Skipped(String),
}

/// A file to be indexed. Each error is the cause and cure of why it is skipped.
pub trait Input: Sync {
    fn path(&self) -> &str;
    fn stamp(&self) -> Option<Stamp>;
    fn bytes(&self) -> Result<Vec<u8>, String>;
    fn page(&self, bytes: &[u8]) -> Result<Page, String>;
}

#[derive(Debug, Default)]
pub struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
    /// Set from outside to abandon the work.
    pub stop: AtomicBool,
}

/// The files between two commits, which several threads take from one queue.
struct Batch<'a> {
    writer: &'a IndexWriter,
    known: &'a BTreeMap<String, Record>,
    progress: &'a Progress,
    bytes: AtomicUsize,
}

impl Writer {
    pub fn new() -> tantivy::Result<Self> {
        let directory = RamDirectory::create();
        let index = Index::open_or_create(directory.clone(), FIELDS.schema.clone())?;
        index.tokenizers().register(terms::TOKENIZER, terms::Reader);
        Ok(Self { directory, index, files: BTreeMap::new(), next_id: 0, changes: 0 })
    }

    /// Afterwards the index holds exactly these files, unless it was told to stop.
    pub fn update(&mut self, inputs: &[impl Input], progress: &Progress) -> tantivy::Result<()> {
        let present: HashSet<&str> = inputs.iter().map(Input::path).collect();
        let gone: Vec<_> =
            self.files.extract_if(.., |path, _| !present.contains(&**path)).collect();
        let is_stale = |input: &&_| {
            let known = self.files.get(Input::path(*input)).and_then(|record| record.stamp);
            known.is_none() || known != Input::stamp(*input)
        };
        let stale: Vec<_> = inputs.iter().filter(is_stale).zip(self.next_id..).collect();
        if gone.is_empty() && stale.is_empty() {
            return Ok(());
        }
        let mut writer = self.open()?;
        gone.iter().for_each(|(_, record)| self.retire(&writer, Some(record)));
        self.next_id += stale.len() as u64;
        progress.done.store(0, Relaxed);
        progress.total.store(stale.len(), Relaxed);
        let queue = Mutex::new(stale.into_iter());
        loop {
            let batch = Batch { writer: &writer, known: &self.files, progress, bytes: 0.into() };
            for (path, record) in batch.run(&queue)? {
                let state = record.state.clone();
                let old = self.files.insert(path, record);
                if old.as_ref().is_none_or(|old| old.state != state) {
                    self.retire(&writer, old.as_ref());
                }
            }
            writer.commit()?;
            if queue.lock()?.len() == 0 || progress.stop.load(Relaxed) {
                return writer.wait_merging_threads();
            }
        }
    }

    /// How many files were added, changed or removed since this was last asked.
    pub fn take_changes(&mut self) -> usize {
        std::mem::take(&mut self.changes)
    }

    /// `problems` are files that never got as far as this writer.
    pub fn snapshot(&self, mut problems: Vec<(String, String)>) -> tantivy::Result<Snapshot> {
        let reader = self.index.reader_builder().reload_policy(ReloadPolicy::Manual);
        let searcher = reader.doc_store_cache_num_blocks(0).try_into()?.searcher();
        let mut pages = HashMap::new();
        for (path, record) in &self.files {
            match &record.state {
                State::Indexed { id, title } => {
                    drop(pages.insert(*id, (path.clone(), title.clone())))
                }
                State::Skipped(cause) => problems.push((path.clone(), cause.clone())),
            }
        }
        problems.sort();
        Snapshot::new(searcher, pages, problems, self.directory.total_mem_usage())
    }

    /// Notes a change to a file, and removes what the index had for it.
    fn retire(&mut self, writer: &IndexWriter, old: Option<&Record>) {
        self.changes += 1;
        if let Some(Record { state: State::Indexed { id, .. }, .. }) = old {
            writer.delete_term(Term::from_field_u64(FIELDS.id, *id));
        }
    }

    fn open(&self) -> tantivy::Result<IndexWriter> {
        let writer = self.index.writer_with_num_threads(1, 64 << 20)?;
        // Only small segments are merged: a large merge would hold up the next change.
        let mut policy = LogMergePolicy::default();
        policy.set_min_layer_size(200);
        policy.set_max_docs_before_merge(3000);
        policy.set_del_docs_ratio_before_merge(0.3);
        writer.set_merge_policy(Box::new(policy));
        Ok(writer)
    }
}

impl Batch<'_> {
    fn run<'i, I: Input + 'i>(
        &self,
        queue: &Mutex<impl Iterator<Item = (&'i I, u64)> + Send>,
    ) -> tantivy::Result<Vec<(String, Record)>> {
        let next = || {
            let goes_on =
                self.bytes.load(Relaxed) < BATCH_BYTES && !self.progress.stop.load(Relaxed);
            goes_on.then(|| queue.lock().ok()?.next())?
        };
        let work = || -> tantivy::Result<Vec<_>> {
            let mut analyzer = Analyzer::default();
            let records = std::iter::from_fn(next).map(|(input, id)| {
                let record = self.record(input, id, &mut analyzer)?;
                self.progress.done.fetch_add(1, Relaxed);
                Ok((input.path().to_owned(), record))
            });
            records.collect()
        };
        let threads = thread::available_parallelism().map_or(1, usize::from).min(4);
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
    ) -> tantivy::Result<Record> {
        let bytes = match input.bytes() {
            Ok(bytes) => bytes,
            Err(cause) => {
                return Ok(Record { stamp: None, digest: None, state: State::Skipped(cause) });
            }
        };
        let digest = Sha256::digest(&bytes).first_chunk().copied().map(u128::from_be_bytes);
        let state = match self.known.get(input.path()).filter(|known| known.digest == digest) {
            Some(known) => known.state.clone(),
            None => match catch_unwind(AssertUnwindSafe(|| input.page(&bytes))) {
                Ok(Ok(page)) => self.add(input.path(), id, page, analyzer)?,
                Ok(Err(cause)) => State::Skipped(cause),
                Err(_) => State::Skipped(
                    "it made the parser fail; save it again, or use `exclude`".into(),
                ),
            },
        };
        Ok(Record { stamp: input.stamp(), digest, state })
    }

    fn add(
        &self,
        path: &str,
        id: u64,
        page: Page,
        analyzer: &mut Analyzer,
    ) -> tantivy::Result<State> {
        self.bytes.fetch_add(page.text.len(), Relaxed);
        let documents = schema::documents(id, path, &page, analyzer);
        self.writer.run(documents.into_iter().map(UserOperation::Add))?;
        Ok(State::Indexed { id, title: page.title })
    }
}
