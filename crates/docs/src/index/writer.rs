//! Brings an index up to date with a list of files, reading only those that changed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use tantivy::directory::OwnedBytes;
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::{Index, IndexSettings, IndexWriter, ReloadPolicy, Result, Term};

use super::batch::{Batch, Input, Progress};
use super::directory::MappedDirectory;
use super::document::Document;
use super::record::{Record, StampHash, State, position};
use super::schema::FIELDS;
use super::turn::Turn;
use super::{Cache, Snapshot, terms};

/// The memory in which tantivy gathers a segment.
const SEGMENT_BYTES: usize = 20 << 20;
/// Stored text is compressed in blocks of this size, and each hit unpacks one.
const BLOCK_BYTES: usize = 4 << 10;
/// A larger segment is not merged, because that would hold up the next change.
const MAX_MERGED_DOCUMENTS: usize = 10_000;

pub struct Writer {
    directory: MappedDirectory,
    index: Index,
    /// Sorted by path. Snapshots share them.
    files: Vec<Arc<Record>>,
    next_id: u64,
    /// Describes what the pages depend on besides their files.
    context: String,
    changes: usize,
    is_saved: bool,
}

impl Writer {
    /// Makes an index that is held in memory.
    pub fn new() -> Result<Self> {
        Self::on(MappedDirectory::new(Vec::new(), HashMap::new()))
    }

    /// Makes an index that is held in the cache's folder, or else in that for temporary files.
    pub fn on_disk(cache: Option<&Cache>) -> Result<Self> {
        Self::on(directory(cache, HashMap::new()))
    }

    pub fn load(cache: &Cache) -> Result<Self> {
        let (parts, (files, next_id, context)) = cache.load()?;
        Ok(Self {
            files,
            next_id,
            context,
            is_saved: true,
            ..Self::on(directory(Some(cache), parts))?
        })
    }

    fn on(directory: MappedDirectory) -> Result<Self> {
        let settings = IndexSettings { docstore_blocksize: BLOCK_BYTES, ..Default::default() };
        let builder = Index::builder().schema(FIELDS.schema.clone()).settings(settings);
        let index = builder.open_or_create(directory.clone())?;
        index.tokenizers().register(terms::TOKENIZER, terms::Reader::default());
        let (files, context) = Default::default();
        Ok(Self { directory, index, files, next_id: 0, context, changes: 0, is_saved: false })
    }

    /// Saves the index to the cache, unless it is unchanged since it was last saved or loaded.
    pub fn save(&mut self, cache: &Cache) -> Result<()> {
        if !self.is_saved {
            let cacheable: Vec<_> = self.files.iter().filter(|it| it.digest.is_some()).collect();
            cache.save(&self.directory.files(), &(cacheable, self.next_id, &self.context))?;
            self.is_saved = true;
        }
        Ok(())
    }

    /// Has every file read again at the next update, if the context has changed.
    pub fn set_context(&mut self, context: String) {
        if std::mem::replace(&mut self.context, context) != self.context {
            for record in self.files.iter_mut().map(Arc::make_mut) {
                (record.stamp, record.digest) = (None, None);
            }
        }
    }

    pub fn has_includes(&self) -> bool {
        self.files.iter().any(|record| !record.includes().is_empty())
    }

    /// Updates the index to hold exactly these files. Returns early if `progress.stop` is set.
    pub fn update(&mut self, inputs: &[impl Input], progress: &Progress) -> Result<()> {
        let (stale, gone) = self.compare(inputs);
        if gone.is_empty() && stale.is_empty() {
            return Ok(());
        }
        progress.done.store(0, Relaxed);
        progress.total.store(stale.len(), Relaxed);
        let ids = self.next_id..;
        self.next_id += stale.len() as u64;
        let (queue, mut added) = (Mutex::new(stale.into_iter().zip(ids)), Vec::new());
        let mut turn = Turn::wait();
        let mut writer = self.open()?;
        gone.iter().for_each(|record| self.retire(&writer, Some(record)));
        for commits in 0.. {
            let batch = Batch {
                writer: &writer,
                known: &self.files,
                progress,
                turn: &turn,
                bytes: 0.into(),
            };
            for record in batch.run(&queue)? {
                self.is_saved &= record.digest.is_none();
                let Some(at) = position(&self.files, &record.path) else {
                    self.retire(&writer, None);
                    added.push(Arc::new(record));
                    continue;
                };
                let old = std::mem::replace(&mut self.files[at], record.into());
                if old.state != self.files[at].state {
                    self.retire(&writer, Some(&old));
                }
            }
            let is_finished = queue.lock()?.size_hint().0 == 0;
            if is_finished && commits > 0 && self.files.is_empty() {
                // A search looks up each term in each segment, so the first index is left with few.
                // A later update is not, since the merge would delay it.
                let mut policy = merge_policy();
                policy.set_min_num_segments(2);
                policy.set_min_layer_size(MAX_MERGED_DOCUMENTS as u32);
                writer.set_merge_policy(Box::new(policy));
            }
            writer.commit()?;
            if is_finished || progress.stop.load(Relaxed) {
                break;
            }
            drop(turn);
            turn = Turn::wait();
        }
        self.files.append(&mut added);
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        writer.wait_merging_threads()
    }

    /// Returns the inputs that have to be read, and takes out the records that have no input.
    fn compare<'i, I: Input>(&mut self, inputs: &'i [I]) -> (Vec<&'i I>, Vec<Arc<Record>>) {
        let mut stale: Vec<_> = inputs.iter().collect();
        stale.sort_by_key(|input| input.path());
        let (mut known, mut gone) =
            (std::mem::take(&mut self.files).into_iter().peekable(), Vec::new());
        stale.retain(|input| {
            gone.extend(std::iter::from_fn(|| known.next_if(|it| *it.path < *input.path())));
            let Some(record) = known.next_if(|it| *it.path == *input.path()) else { return true };
            let is_same = record.stamp.is_some()
                && record.stamp == StampHash::of(input.stamp())
                && input.has_same(record.includes());
            self.files.push(record);
            !is_same
        });
        gone.extend(known);
        (stale, gone)
    }

    /// Returns the number of files added, changed or removed since the last call.
    pub fn take_changes(&mut self) -> usize {
        std::mem::take(&mut self.changes)
    }

    /// `problems` lists the files that were skipped before they reached this writer, and why.
    pub fn snapshot(&self, mut problems: Vec<(String, String)>) -> Result<Snapshot> {
        let reader = self.index.reader_builder().reload_policy(ReloadPolicy::Manual);
        let searcher = reader.doc_store_cache_num_blocks(0).try_into()?.searcher();
        problems.extend(self.files.iter().filter_map(|record| match &record.state {
            State::Skipped(cause) => Some((record.path.to_string(), cause.to_string())),
            State::Indexed(_) => None,
        }));
        problems.sort();
        let bytes = self.directory.files().iter().map(|(_, bytes)| bytes.len()).sum();
        Ok(Snapshot {
            is_saved: self.is_saved,
            ..Snapshot::new(searcher, &self.files, problems, bytes)?
        })
    }

    /// Counts a change to a file, and deletes the file's old documents from the index.
    fn retire(&mut self, writer: &IndexWriter<Document>, old: Option<&Record>) {
        self.changes += 1;
        if let Some(Record { state: State::Indexed(id), .. }) = old {
            self.is_saved = false;
            writer.delete_term(Term::from_field_u64(FIELDS.id, *id));
        }
    }

    fn open(&self) -> Result<IndexWriter<Document>> {
        let options = IndexWriterOptions::builder().memory_budget_per_thread(SEGMENT_BYTES);
        let writer = self
            .index
            .writer_with_options(options.num_worker_threads(1).num_merge_threads(1).build())?;
        writer.set_merge_policy(Box::new(merge_policy()));
        Ok(writer)
    }
}

fn merge_policy() -> LogMergePolicy {
    let mut policy = LogMergePolicy::default();
    policy.set_min_layer_size(200);
    policy.set_max_docs_before_merge(MAX_MERGED_DOCUMENTS);
    policy.set_del_docs_ratio_before_merge(0.3);
    policy
}

fn directory(cache: Option<&Cache>, files: HashMap<PathBuf, OwnedBytes>) -> MappedDirectory {
    let folder = cache.and_then(|cache| cache.writable_folder().ok());
    MappedDirectory::new(folder.into_iter().chain([std::env::temp_dir()]).collect(), files)
}
