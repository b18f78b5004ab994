//! Supervises a collection's indexing thread, and publishes each finished index to its readers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tokio::sync::{OnceCell, watch};
use toolbooth_registry::Census;

use super::index::{Progress, Snapshot, Writer};

pub const FAILED: &str = "indexing failed and is being tried again; the log has the cause";
/// The delay before a retry. It doubles with each consecutive failure, up to `LONGEST_PAUSE`.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct Publisher {
    pub name: String,
    pub progress: Arc<Progress>,
    sender: watch::Sender<State>,
    /// The problems that the folder's listing had when the last snapshot was published.
    problems: Vec<(String, String)>,
    /// How many passes in a row have failed.
    failures: u32,
}

#[derive(Clone, Default)]
pub struct State {
    /// `None` until the first index is complete, and after two or more failed passes in a row.
    pub published: Option<Published>,
    /// Whether the last pass failed.
    pub has_failed: bool,
}

#[derive(Clone)]
pub struct Published {
    pub snapshot: Arc<Snapshot>,
    /// It is taken when a subscriber first needs it.
    pub census: Arc<OnceCell<Arc<Census>>>,
    /// Whether no snapshot came before this one.
    pub is_first: bool,
    /// When the files were last known to match the snapshot. `None` if they cannot change.
    pub checked: Option<Instant>,
}

impl Publisher {
    pub fn new(name: String, sender: watch::Sender<State>) -> Self {
        Self { name, progress: Arc::default(), sender, problems: Vec::new(), failures: 0 }
    }

    /// Runs `work`, and restarts it after each error or panic, until the collection is dropped.
    pub fn supervise(mut self, mut work: impl FnMut(&mut Self) -> tantivy::Result<()>) {
        while !self.is_stopped() {
            let cause = match catch_unwind(AssertUnwindSafe(|| work(&mut self))) {
                Ok(Ok(())) => return,
                Ok(Err(error)) => error.to_string(),
                Err(_) => "it panicked".into(),
            };
            let pause =
                FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.failures)).min(LONGEST_PAUSE);
            log::error!("{}: indexing failed, and is tried again in {pause:?}: {cause}", self.name);
            self.failures += 1;
            // Keep the last index through one failure. After more, it may hold long-deleted files.
            self.sender.send_modify(|state| {
                state.has_failed = true;
                state.published.take_if(|_| self.failures > 1);
            });
            std::thread::sleep(pause);
        }
    }

    /// Whether to load the cached index. After repeated failures, the cache may be their cause.
    pub fn trusts_cache(&self) -> bool {
        self.failures <= 1
    }

    pub fn is_stopped(&self) -> bool {
        self.progress.stop.load(Relaxed)
    }

    /// Publishes the writer's index for searching. `checked` is when it last matched the files.
    pub fn publish(
        &mut self,
        writer: &mut Writer,
        problems: Vec<(String, String)>,
        checked: Option<Instant>,
    ) -> tantivy::Result<()> {
        let previous = self.sender.borrow().published.clone();
        let changes = writer.take_changes();
        let published = match &previous {
            Some(previous) if changes == 0 && self.failures == 0 && problems == self.problems => {
                Published { checked, ..previous.clone() }
            }
            _ => {
                let snapshot = writer.snapshot(problems.clone())?;
                let known =
                    previous.as_ref().map_or(&[][..], |previous| &previous.snapshot.skipped);
                let is_new = |file: &&(String, String)| known.binary_search(file).is_err();
                for (path, cause) in snapshot.skipped.iter().filter(is_new) {
                    log::warn!("{}: skipped {path}: {cause}", self.name);
                }
                let pages = snapshot.pages.len();
                let time = checked
                    .map(|checked| format!(" in {:.2?}", checked.elapsed()))
                    .unwrap_or_default();
                log::info!("{}: {pages} documents ready{time} ({changes} changed)", self.name);
                let (snapshot, is_first) = (snapshot.into(), previous.is_none());
                Published { snapshot, census: Arc::default(), is_first, checked }
            }
        };
        (self.problems, self.failures) = (problems, 0);
        self.sender.send_replace(State { published: Some(published), has_failed: false });
        Ok(())
    }
}
