//! `notifications/progress`.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use toolbooth_util::lock;

use super::Call;
use crate::protocol::Outgoing;
use crate::registry::Reporter;
use crate::rpc;

/// Sends a call's progress. Dropping it stops all reports, even from a thread that still runs.
pub struct Progress(Arc<Mutex<Option<Sink>>>);

struct Sink {
    outbox: mpsc::Sender<Outgoing>,
    token: Box<RawValue>,
    has_messages: bool,
    last: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    progress_token: &'a RawValue,
    progress: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<u64>,
    #[serde(skip_serializing_if = "str::is_empty")]
    message: &'a str,
}

impl Progress {
    pub fn wanted_by(call: &Call) -> Option<Self> {
        let token = call.meta.get("progressToken").ok()??;
        let token = Some(token).filter(|token| !token.text().starts_with(['{', '[', 't', 'f']))?;
        Some(Self(Arc::new(Mutex::new(Some(Sink {
            outbox: call.scope.peer.outbox.as_ref()?.sender().clone(),
            token: token.read().ok()?,
            has_messages: call.revision.has_progress_messages(),
            last: None,
        })))))
    }

    /// Returns the callback. It drops a report if the outbox is full, since the next supersedes it.
    pub fn reporter(&self) -> Reporter {
        let sink = self.0.clone();
        Arc::new(move |progress, total, message| {
            let mut sink = lock(&sink);
            let Some(sink) = sink.as_mut().filter(|sink| sink.last < Some(progress)) else {
                return;
            };
            sink.last = Some(progress);
            let message = if sink.has_messages { message } else { "" };
            let params = Params { progress_token: &sink.token, progress, total, message };
            let notice = rpc::notification("notifications/progress", &params);
            let _ = sink.outbox.try_send(Outgoing::Message(notice));
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        lock(&self.0).take();
    }
}
