//! The background side of a collection, which hands finished indexes to the searching side.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use tokio::sync::watch;

use super::index::{Progress, Snapshot, Writer};
use super::uri;
use crate::registry::Census;

pub struct Keeper {
    pub name: String,
    pub progress: Arc<Progress>,
    sender: watch::Sender<Option<Published>>,
    /// As of the last snapshot.
    problems: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct Published {
    pub snapshot: Arc<Snapshot>,
    pub census: Arc<Census>,
    /// When the files were last known to match it. Absent if they cannot change.
    pub checked: Option<Instant>,
}

impl Keeper {
    pub fn new(name: String, sender: watch::Sender<Option<Published>>) -> Self {
        Self { name, progress: Arc::default(), sender, problems: Vec::new() }
    }

    pub fn is_stopped(&self) -> bool {
        self.progress.stop.load(Relaxed)
    }

    /// Makes the writer's state the one that is searched. It matched the files at `checked`.
    pub fn publish(
        &mut self,
        writer: &mut Writer,
        problems: Vec<(String, String)>,
        checked: Option<Instant>,
    ) -> tantivy::Result<()> {
        let previous = self.sender.borrow().clone();
        let changes = writer.take_changes();
        let published = match &previous {
            Some(previous) if changes == 0 && problems == self.problems => {
                Published { checked, ..previous.clone() }
            }
            _ => {
                let snapshot = writer.snapshot(problems.clone())?;
                let known =
                    previous.as_ref().map_or(&[][..], |previous| &previous.snapshot.skipped);
                for (path, cause) in
                    snapshot.skipped.iter().filter(|new| known.binary_search(new).is_err())
                {
                    log::warn!("{}: skipped {path}: {cause}", self.name);
                }
                let pages = snapshot.pages.len();
                let time = checked
                    .map(|checked| format!(" in {:.2?}", checked.elapsed()))
                    .unwrap_or_default();
                log::info!("{}: {pages} documents ready{time} ({changes} changed)", self.name);
                let pages = snapshot.pages.iter().map(|page| {
                    (uri::format(&self.name, &page.path, ""), &page.title, page.digest)
                });
                let mut census = Census::of(pages);
                census.is_first = previous.is_none();
                Published { snapshot: snapshot.into(), census: census.into(), checked }
            }
        };
        self.problems = problems;
        self.sender.send_replace(Some(published));
        Ok(())
    }
}
