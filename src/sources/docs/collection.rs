//! A named set of documents, and the thread that indexes it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::index::{Progress, Snapshot};
use super::keeper::{Keeper, Published};
use crate::folder::Listing;
use crate::registry::{Context, Health, Pending, Probe, ToolError};

/// Clients give up on a call after some tens of seconds; better to answer before they do.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// How long a search of all collections waits for one that a reload has added.
const WAIT_FOR_LATE: Duration = Duration::from_secs(2);
const REPORT_EVERY: Duration = Duration::from_millis(100);

pub struct Collection {
    pub name: String,
    /// Whether it came after the start.
    is_late: bool,
    published: watch::Receiver<Option<Published>>,
    progress: Arc<Progress>,
}

impl Collection {
    /// Returns at once; `work` builds the index in the background.
    pub fn start(
        name: &str,
        is_late: bool,
        work: impl FnOnce(&mut Keeper) -> tantivy::Result<()> + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, published) = watch::channel(None);
        let mut keeper = Keeper::new(name.into(), sender);
        let progress = keeper.progress.clone();
        thread::Builder::new().name("index".into()).spawn(move || {
            if let Err(error) = work(&mut keeper) {
                log::error!("{}: indexing has stopped: {error}", keeper.name);
            }
        })?;
        Ok(Self { name: name.into(), is_late, published, progress })
    }

    /// The current index, or `None` if it could not be built. Waits for the first one.
    pub async fn built(&self) -> Option<Arc<Snapshot>> {
        let mut published = self.published.clone();
        let published = published.wait_for(Option::is_some).await.ok()?;
        published.as_ref().map(|published| published.snapshot.clone())
    }

    pub fn published(&self) -> Option<Published> {
        self.published.borrow().clone()
    }

    /// How many files of how many have been read.
    pub fn progress(&self) -> (usize, usize) {
        (self.progress.done.load(Relaxed), self.progress.total.load(Relaxed))
    }

    /// The current index. A call that comes early waits a while, and is then told to come back.
    pub async fn snapshot(&self, cx: &Context) -> Result<Arc<Snapshot>, ToolError> {
        let mut snapshots = Self::snapshots(&[self], cx).await?;
        snapshots.pop().flatten().ok_or_else(|| self.under_way())
    }

    /// Likewise for several. One that came late is left out, so that it holds up no search of the rest.
    pub async fn snapshots(
        all: &[&Self],
        cx: &Context,
    ) -> Result<Vec<Option<Arc<Snapshot>>>, ToolError> {
        let (started, longest) = (Instant::now(), cx.time_left().mul_f32(0.75).min(LONGEST_WAIT));
        let mut snapshots = Vec::new();
        for collection in all {
            let can_be_spared =
                collection.is_late && all.iter().any(|other| other.published().is_some());
            let patience = if can_be_spared { longest.min(WAIT_FOR_LATE) } else { longest };
            snapshots.push(loop {
                if collection.published.borrow().is_none() {
                    report(all, cx);
                }
                match tokio::time::timeout(REPORT_EVERY.min(patience), collection.built()).await {
                    Ok(Some(snapshot)) => break Some(snapshot),
                    Ok(None) => {
                        return Err(ToolError::internal(format!(
                            "{} could not be indexed",
                            collection.name
                        )));
                    }
                    Err(_) if started.elapsed() < patience => {}
                    Err(_) if can_be_spared => break None,
                    Err(_) => return Err(collection.under_way()),
                }
            });
        }
        Ok(snapshots)
    }

    fn under_way(&self) -> ToolError {
        let (done, total) = self.progress();
        ToolError::failed(format!(
            "Indexing of `{}` is under way ({done} of {total} files). Try again in a few seconds.",
            self.name
        ))
    }
}

fn report(all: &[&Collection], cx: &Context) {
    let each = all.iter().map(|collection| collection.progress());
    let (done, total) = each.fold((0, 0), |sum, one| (sum.0 + one.0 as u64, sum.1 + one.1 as u64));
    cx.progress(done, Some(total).filter(|total| *total > 0), "Indexing the documents");
}

impl Probe for Collection {
    fn probe<'a>(self: Arc<Self>, _: &'a Context) -> Pending<'a, Health> {
        Box::pin(async move {
            let has_ended = self.published.has_changed().is_err();
            // Only an index of what cannot change is complete once its thread has ended.
            let current = self.published().filter(|last| !has_ended || last.checked.is_none());
            let Some(Published { snapshot, .. }) = current else {
                let (done, total) = self.progress();
                return match has_ended {
                    true => Err(ToolError::failed("Indexing has stopped. The log has the cause.")),
                    false => Ok(Health::Indexing(done, total)),
                };
            };
            match &snapshot.skipped[..] {
                [(path, cause)] if path == Listing::WHOLE_FOLDER => {
                    Err(ToolError::failed(format!("Its folder is lost: {cause}.")))
                }
                skipped => {
                    Ok(Health::Indexed { documents: snapshot.pages.len(), skipped: skipped.into() })
                }
            }
        })
    }
}

impl Drop for Collection {
    fn drop(&mut self) {
        self.progress.stop.store(true, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::{Budget, Caller, Terms};

    #[tokio::test]
    async fn it_is_indexing_while_its_thread_works_and_down_if_that_gives_up() {
        let (go_on, held) = std::sync::mpsc::channel::<()>();
        let work = move |_: &mut Keeper| {
            let _ = held.recv();
            Ok(())
        };
        let collection = Arc::new(Collection::start("c", false, work).unwrap());
        collection.progress.done.store(1, Relaxed);
        collection.progress.total.store(3, Relaxed);
        let budget = Budget { time: LONGEST_WAIT, result_bytes: 0, resource_bytes: 0 };
        let cx = Context::new(Caller::local().into(), budget, Terms::default());
        assert!(matches!(collection.clone().probe(&cx).await, Ok(Health::Indexing(1, 3))));
        drop(go_on);
        assert!(collection.built().await.is_none());
        assert!(collection.probe(&cx).await.is_err());
    }
}
