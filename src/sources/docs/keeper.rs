//! The background work of a collection: building its index.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use tokio::sync::watch;

use super::collection::Published;
use super::index::{Input, Progress, Snapshot, Writer};
use super::manual;
use super::page::{Format, Page};
use crate::config::Tree;
use crate::folder::{self, Folder};

pub enum Origin {
    Manual,
    Folder { tree: Tree, document_bytes: u64 },
}

pub struct Keeper {
    pub name: String,
    pub publish: watch::Sender<Option<Published>>,
    pub progress: Arc<Progress>,
}

struct File<'a> {
    folder: &'a Folder,
    tree: &'a Tree,
    entry: &'a folder::Entry,
    format: Format,
    limit: u64,
}

impl Keeper {
    pub fn run(self, origin: Origin) {
        let started = Instant::now();
        match self.build(&origin) {
            Ok(_) if self.progress.stop.load(Relaxed) => {}
            Ok(snapshot) => {
                for (path, cause) in &snapshot.skipped {
                    log::warn!("{}: skipped {path}: {cause}", self.name);
                }
                let (pages, time) = (snapshot.pages.len(), started.elapsed());
                log::info!("{}: {pages} documents ready in {time:.2?}", self.name);
                self.publish.send_replace(Some(Published {
                    snapshot: Arc::new(snapshot),
                    checked: started,
                }));
            }
            Err(error) => log::error!("{}: cannot build the index: {error}", self.name),
        }
    }

    fn build(&self, origin: &Origin) -> tantivy::Result<Snapshot> {
        let mut writer = Writer::new()?;
        let Origin::Folder { tree, document_bytes } = origin else {
            writer.add(manual::PAGES, &self.progress)?;
            return writer.snapshot(Vec::new());
        };
        let folder = &Folder::open(tree)?;
        let listing = folder.list();
        let files = listing.files.iter().filter_map(|entry| {
            Some(File {
                folder,
                tree,
                entry,
                format: Format::of(&entry.path)?,
                limit: *document_bytes,
            })
        });
        writer.add(&files.collect::<Vec<_>>(), &self.progress)?;
        writer.snapshot(listing.problems)
    }
}

impl Input for File<'_> {
    fn path(&self) -> &str {
        &self.entry.path
    }

    fn page(&self) -> Result<Page, String> {
        let bytes = self.folder.read_whole(self.entry, self.limit, "limits.document_bytes")?;
        Page::parse(self.path(), self.format, folder::decode(&bytes, self.tree.encoding)?)
    }
}
