//! What a tool knows about the call that it is serving.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::{ToolError, json_len};
use crate::wording::size;

/// Room kept free for a result's small fields and for the pipeline's remarks.
const RESERVE: usize = 768;

#[derive(Clone, Debug)]
pub struct Context {
    deadline: Instant,
    result_bytes: usize,
    resource_bytes: usize,
}

impl Context {
    pub fn new(time: Duration, result_bytes: usize, resource_bytes: usize) -> Self {
        Self { deadline: Instant::now() + time, result_bytes, resource_bytes }
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// How many bytes of JSON a tool's main content may take without being cut.
    pub fn room(&self) -> usize {
        self.result_bytes.saturating_sub(RESERVE)
    }

    /// Drops the items at the end that do not fit in a result, and tells whether there were any.
    pub fn trim_to_fit<T: Serialize>(&self, items: &mut Vec<T>) -> bool {
        let mut used = 0;
        let overflow = items.iter().position(|item| {
            used += json_len(item) + 1;
            used > self.room()
        });
        overflow.map(|count| items.truncate(count)).is_some()
    }

    pub fn resource_bytes(&self) -> usize {
        self.resource_bytes
    }

    /// Refuses a resource that is over the size limit. `tool` reads it in parts.
    pub fn admit_resource(&self, bytes: usize, tool: &str) -> Result<(), ToolError> {
        if bytes <= self.resource_bytes {
            return Ok(());
        }
        Err(ToolError::failed(format!(
            "The resource is over {} (limits.resource_bytes). {tool} reads text in parts.",
            size(self.resource_bytes as u64)
        )))
    }

    /// Runs blocking work on another thread, so that this worker goes on serving.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let cx = self.clone();
        // Work that waited in the queue until its caller gave up is not worth starting.
        let task = tokio::task::spawn_blocking(move || match cx.time_left() {
            Duration::ZERO => Err(ToolError::failed("The server is busy. Try again shortly.")),
            _ => work(),
        });
        task.await.map_err(|_| ToolError::panicked())?
    }
}
