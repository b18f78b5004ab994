//! A named set of documents, and the thread that indexes it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use tokio::sync::watch;

use super::index::{Progress, Snapshot};
use super::keeper::{Keeper, Published};
use crate::registry::{Context, Index, IndexStatus, ToolError};

/// Clients give up on a call after some tens of seconds; better to answer before they do.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct Collection {
    pub name: String,
    pub description: Option<String>,
    published: watch::Receiver<Option<Published>>,
    progress: Arc<Progress>,
}

impl Collection {
    /// Returns at once; `work` builds the index in the background.
    pub fn start(
        name: String,
        description: Option<String>,
        work: impl FnOnce(&mut Keeper) -> tantivy::Result<()> + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let (sender, published) = watch::channel(None);
        let mut keeper = Keeper::new(name.clone(), sender);
        let progress = keeper.progress.clone();
        thread::Builder::new().name("index".into()).spawn(move || {
            if let Err(error) = work(&mut keeper) {
                log::error!("{}: indexing has stopped: {error}", keeper.name);
            }
        })?;
        Ok(Arc::new(Self { name, description, published, progress }))
    }

    /// The current index, or `None` if it could not be built. Waits for the first one.
    pub async fn built(&self) -> Option<Arc<Snapshot>> {
        let mut published = self.published.clone();
        let published = published.wait_for(Option::is_some).await.ok()?;
        published.as_ref().map(|published| published.snapshot.clone())
    }

    /// The current index. A call that comes early waits a while, and is then told to come back.
    pub async fn snapshot(&self, cx: &Context) -> Result<Arc<Snapshot>, ToolError> {
        let patience = cx.time_left().mul_f32(0.75).min(LONGEST_WAIT);
        match tokio::time::timeout(patience, self.built()).await {
            Ok(Some(snapshot)) => Ok(snapshot),
            Ok(None) => Err(ToolError::internal(format!("{} could not be indexed", self.name))),
            Err(_) => Err(ToolError::failed(format!(
                "Indexing of `{}` is under way ({} of {} files). Try again in a few seconds.",
                self.name,
                self.progress.done.load(Relaxed),
                self.progress.total.load(Relaxed)
            ))),
        }
    }
}

impl Index for Collection {
    fn name(&self) -> &str {
        &self.name
    }

    fn progress(&self) -> (usize, usize) {
        (self.progress.done.load(Relaxed), self.progress.total.load(Relaxed))
    }

    fn skipped(&self) -> Vec<(String, String)> {
        self.published
            .borrow()
            .as_ref()
            .map_or(Vec::new(), |published| published.snapshot.skipped.clone())
    }

    fn status(&self) -> Option<IndexStatus> {
        self.published.borrow().as_ref().map(|Published { snapshot, checked }| IndexStatus {
            documents: snapshot.pages.len(),
            skipped: snapshot.skipped.len(),
            bytes: snapshot.bytes,
            age: checked.map_or(Duration::ZERO, |checked| checked.elapsed()),
        })
    }
}

impl Drop for Collection {
    fn drop(&mut self) {
        self.progress.stop.store(true, Relaxed);
    }
}
