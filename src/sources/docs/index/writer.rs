//! Puts files into an index.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use tantivy::directory::RamDirectory;
use tantivy::indexer::{LogMergePolicy, UserOperation};
use tantivy::{Index, IndexWriter, ReloadPolicy, TantivyError};

use super::schema::{self, FIELDS};
use super::{Snapshot, terms};
use crate::sources::docs::page::Page;
use crate::sources::docs::text::Analyzer;

/// Text between commits. tantivy's queue is bounded in documents, not bytes, so this bounds memory.
const BATCH_BYTES: usize = 8 << 20;

pub struct Writer {
    directory: RamDirectory,
    index: Index,
    files: BTreeMap<String, State>,
    next_id: u64,
}

enum State {
    Indexed { id: u64, title: String },
    Skipped(String),
}

/// A file to be indexed.
pub trait Input: Sync {
    fn path(&self) -> &str;

    /// An error is the cause and cure of why the file is skipped.
    fn page(&self) -> Result<Page, String>;
}

#[derive(Debug, Default)]
pub struct Progress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
    /// Set from outside to abandon the work.
    pub stop: AtomicBool,
}

impl Writer {
    pub fn new() -> tantivy::Result<Self> {
        let directory = RamDirectory::create();
        let index = Index::open_or_create(directory.clone(), FIELDS.schema.clone())?;
        index.tokenizers().register(terms::TOKENIZER, terms::Reader);
        Ok(Self { directory, index, files: BTreeMap::new(), next_id: 0 })
    }

    pub fn add(&mut self, inputs: &[impl Input], progress: &Progress) -> tantivy::Result<()> {
        progress.total.store(inputs.len(), Relaxed);
        let mut writer = self.open()?;
        let queue = Mutex::new(inputs.iter().zip(self.next_id..));
        self.next_id += inputs.len() as u64;
        let threads =
            thread::available_parallelism().map_or(1, usize::from).min(4).min(inputs.len());
        while progress.done.load(Relaxed) < inputs.len() && !progress.stop.load(Relaxed) {
            let bytes = AtomicUsize::new(0);
            let next = || {
                let goes_on = bytes.load(Relaxed) < BATCH_BYTES && !progress.stop.load(Relaxed);
                goes_on.then(|| queue.lock().ok()?.next())?
            };
            let work = || {
                let mut analyzer = Analyzer::default();
                let states = std::iter::from_fn(next).map(|(input, id)| {
                    let state = add_one(&writer, input, id, &mut analyzer, &bytes)?;
                    progress.done.fetch_add(1, Relaxed);
                    Ok((input.path().to_owned(), state))
                });
                states.collect::<tantivy::Result<Vec<_>>>()
            };
            thread::scope(|scope| {
                for worker in (0..threads).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
                    self.files.extend(worker.join().map_err(|_| TantivyError::Poisoned)??);
                }
                tantivy::Result::Ok(())
            })?;
            writer.commit()?;
        }
        writer.wait_merging_threads()
    }

    /// `problems` are files that never got as far as this writer.
    pub fn snapshot(&self, mut problems: Vec<(String, String)>) -> tantivy::Result<Snapshot> {
        let reader = self.index.reader_builder().reload_policy(ReloadPolicy::Manual);
        let searcher = reader.doc_store_cache_num_blocks(0).try_into()?.searcher();
        let mut pages = HashMap::new();
        for (path, state) in &self.files {
            match state {
                State::Indexed { id, title } => {
                    drop(pages.insert(*id, (path.clone(), title.clone())))
                }
                State::Skipped(cause) => problems.push((path.clone(), cause.clone())),
            }
        }
        problems.sort();
        Snapshot::new(searcher, pages, problems, self.directory.total_mem_usage())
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

fn add_one(
    writer: &IndexWriter,
    input: &impl Input,
    id: u64,
    analyzer: &mut Analyzer,
    bytes: &AtomicUsize,
) -> tantivy::Result<State> {
    let page = catch_unwind(AssertUnwindSafe(|| input.page()))
        .unwrap_or_else(|_| Err("it made the parser fail; save it again, or use `exclude`".into()));
    let page = match page {
        Ok(page) => page,
        Err(cause) => return Ok(State::Skipped(cause)),
    };
    bytes.fetch_add(page.text.len(), Relaxed);
    let documents = schema::documents(id, input.path(), &page, analyzer);
    writer.run(documents.into_iter().map(UserOperation::Add))?;
    Ok(State::Indexed { id, title: page.title })
}
