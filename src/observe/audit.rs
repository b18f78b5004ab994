//! The audit trail: one JSON line for each thing that a caller did, or was kept from doing.

use std::borrow::Cow;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use chrono::{SecondsFormat, Utc};
use serde::Serialize;
use serde_json::{Map, Value};
use toolbooth_util::text::clipped;

use super::audit_output::AuditFile;
use super::{Audit, Trace, stderr};
use crate::registry::{Caller, json_len};

/// The version of a line's format.
const FORMAT: u32 = 1;
/// With the limits on the other fields, this keeps a line under 64 KiB.
const ARGUMENT_BYTES: usize = 48 << 10;
/// The size limit of a caller's or client's name, which may come from a token.
const NAME_BYTES: usize = 512;

/// What a line is about.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject<'a> {
    Tool(Cow<'a, str>),
    Resource(Cow<'a, str>),
    Prompt(Cow<'a, str>),
    /// Any other request that was rejected.
    Request(Cow<'a, str>),
}

/// An audit line. It is written when dropped, so that an abandoned call is recorded too.
#[derive(Serialize)]
pub struct Entry<'a> {
    #[serde(skip)]
    audit: &'a Arc<Audit>,
    #[serde(skip)]
    started: Instant,
    #[serde(skip)]
    is_announced: bool,
    #[serde(skip)]
    is_queued: bool,
    audit_format: u32,
    time: String,
    request_id: &'a str,
    caller: Option<Cow<'a, str>>,
    client: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_id: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<IpAddr>,
    #[serde(flatten)]
    subject: Subject<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    arguments_truncated: bool,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_each: Option<Value>,
    /// How many requests the line stands for, if that is not just one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    duration_ms: f64,
}

/// A line that waits in the queue of the audit file. It is written at the latest when dropped.
pub struct QueuedLine(Arc<Audit>);

impl<'a> Entry<'a> {
    pub fn new(
        audit: &'a Arc<Audit>,
        trace: &'a Trace<'a>,
        caller: Option<&'a Caller>,
        subject: Subject<'a>,
    ) -> Self {
        let client_id = caller.and_then(|caller| caller.claim("client_id").or(caller.claim("azp")));
        Self {
            audit,
            started: Instant::now(),
            is_announced: false,
            is_queued: false,
            audit_format: FORMAT,
            time: String::new(),
            request_id: &trace.request_id,
            caller: caller.map(|caller| clipped(&caller.id, NAME_BYTES)),
            client: trace.client.as_deref(),
            client_id: client_id.map(|id| fitted(id.clone(), NAME_BYTES)),
            address: trace.address,
            subject,
            arguments: None,
            arguments_truncated: false,
            outcome: "CANCELLED",
            confirmation: None,
            changed: None,
            changed_each: None,
            count: None,
            duration_ms: 0.0,
        }
    }

    /// Sets the arguments. If they do not fit in a line, the largest are cut and the rest kept.
    pub fn set_arguments(&mut self, mut arguments: Map<String, Value>) {
        self.arguments_truncated = json_len(&arguments) > ARGUMENT_BYTES;
        if self.arguments_truncated {
            // The names get at most half of the room. Each needs a colon, a comma and some value.
            let mut room = ARGUMENT_BYTES;
            arguments.retain(|name, _| {
                let left = room.saturating_sub(json_len(name) + 10);
                (left >= ARGUMENT_BYTES / 2).then(|| room = left).is_some()
            });
            let mut values: Vec<_> = arguments.values_mut().collect();
            values.sort_by_cached_key(|value| std::cmp::Reverse(json_len(value)));
            while let Some(value) = values.pop() {
                *value = fitted(value.take(), room / (values.len() + 1));
                room = room.saturating_sub(json_len(value));
            }
        }
        self.arguments = Some(arguments);
    }

    /// Writes a `STARTED` line and waits until it is durable. Call this before a write runs.
    pub async fn announce(&mut self) -> io::Result<()> {
        let (audit, line) = (self.audit.clone(), self.line("STARTED"));
        tokio::task::spawn_blocking(move || audit.append_durably(&line)).await??;
        self.is_announced = true;
        Ok(())
    }

    /// Ends the entry. Its line is only queued if it goes to a file and does not end a write.
    pub fn queue(mut self) -> Option<QueuedLine> {
        let file = self.audit.as_file().filter(|_| !self.is_announced)?;
        file.queue(&self.line(self.outcome));
        self.is_queued = true;
        Some(QueuedLine(self.audit.clone()))
    }

    fn line(&mut self, outcome: &'static str) -> Vec<u8> {
        let last = std::mem::replace(&mut self.outcome, outcome);
        self.time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
        self.duration_ms = self.started.elapsed().as_micros() as f64 / 1000.0;
        let mut line = Vec::with_capacity(512);
        serde_json::to_writer(&mut line, self).expect("an entry has only string keys");
        line.push(b'\n');
        self.outcome = last;
        line
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        if self.is_queued {
            return;
        }
        let line = self.line(self.outcome);
        // Never drop the line that says how a write ended. Few of these can queue up, since no
        // write starts while the reader is stalled.
        let most_bytes = if self.is_announced { usize::MAX } else { stderr::AUDIT_BYTES };
        self.audit.append(&line, most_bytes);
    }
}

impl Drop for QueuedLine {
    fn drop(&mut self) {
        self.0.as_file().into_iter().for_each(AuditFile::write_queued);
    }
}

/// Returns the value, or the start of its JSON as a string if it is larger than `bytes`.
fn fitted(value: Value, bytes: usize) -> Value {
    match json_len(&value) <= bytes {
        true => value,
        // Escaping can double the size of JSON that is written as a string.
        false => clipped(&value.to_string(), bytes / 2).into(),
    }
}
