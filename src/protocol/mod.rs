//! From a payload to its reply: one dispatcher for both dialects and every transport.

mod cap;
mod mcp;
mod pipeline;
mod plain;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::observe::{IndexGauges, Metrics, Trace};
use crate::registry::{IndexStatus, Registry};
use crate::rpc::{self, Id, Message, Payload, Request};
use crate::wording::{quoted, suggestion};

pub use mcp::{Headers, Revision};
pub use pipeline::CallError;

/// Everything that answers requests.
pub struct Service {
    pub registry: Registry,
    pub instructions: Option<String>,
    pub limits: Limits,
    pub metrics: Arc<Metrics>,
    /// Each is a service of its own, so that nothing outside the set can be reached through it.
    pub toolsets: BTreeMap<String, Service>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub message_bytes: usize,
    pub batch_size: usize,
    pub result_bytes: usize,
    pub resource_bytes: usize,
    pub call_time: Duration,
}

/// What the transport knows of the other side: one HTTP request, or one pipe.
#[derive(Debug, Default)]
pub struct Peer<'a> {
    /// Absent on a transport that has none.
    pub headers: Option<Headers<'a>>,
    /// Set by `initialize`.
    pub negotiated: Cell<Option<Revision>>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: Status,
    /// Empty when there is nothing to answer.
    pub body: Vec<u8>,
}

/// How a transport that has statuses should mark a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Accepted,
    BadRequest,
    NotFound,
    TooLarge,
}

impl Service {
    /// Answers one HTTP body or one line.
    pub async fn dispatch(&self, bytes: &[u8], peer: &Peer<'_>, trace: &Trace<'_>) -> Reply {
        match rpc::parse(bytes, self.limits.batch_size) {
            Ok(Payload::Single(message)) => self.answer(message, peer, trace, false).await,
            Ok(Payload::Batch(messages)) => self.answer_batch(messages, peer, trace).await,
            Err(error) => Reply::failure(Status::BadRequest, Id::NULL, &error),
        }
    }

    /// The reply to a message that the transport stopped reading.
    pub fn too_large(&self) -> Reply {
        let error = rpc::Error::invalid_request(format!(
            "the message is too large; the limit is {} bytes (limits.body_bytes)",
            self.limits.message_bytes
        ));
        Reply::failure(Status::TooLarge, Id::NULL, &error)
    }

    pub fn add_toolset(&mut self, name: String, members: &[&str]) {
        let toolset = Self {
            registry: self.registry.subset(members),
            instructions: self.instructions.clone(),
            limits: self.limits,
            metrics: self.metrics.clone(),
            toolsets: BTreeMap::new(),
        };
        self.toolsets.insert(name, toolset);
    }

    /// The toolset of that name, or all that there is. An error suggests the right name.
    pub fn toolset(&self, name: Option<&str>) -> Result<&Self, String> {
        let Some(name) = name else { return Ok(self) };
        self.toolsets.get(name).ok_or_else(|| {
            format!(
                "there is no toolset {}; {}",
                quoted(name),
                suggestion(name, self.toolsets.keys().map(String::as_str))
            )
        })
    }

    pub fn is_ready(&self) -> bool {
        self.registry.indexes().all(|index| index.status().is_some())
    }

    pub fn render_metrics(&self) -> String {
        let indexes = self.registry.indexes().filter_map(|index| {
            let IndexStatus { documents, skipped, bytes, age } = index.status()?;
            Some(IndexGauges { collection: index.name(), documents, skipped, bytes, age })
        });
        self.metrics.render(&indexes.collect::<Vec<_>>())
    }

    async fn answer(
        &self,
        message: Message<'_>,
        peer: &Peer<'_>,
        trace: &Trace<'_>,
        batched: bool,
    ) -> Reply {
        match message {
            Message::Request(request) if mcp::owns(&request.method) => {
                mcp::answer(self, &request, peer, trace, batched).await
            }
            Message::Request(request) => plain::answer(self, &request, trace).await,
            Message::Response => Reply::NONE,
            Message::Invalid(id, error) => Reply::failure(Status::BadRequest, id, &error),
        }
    }

    /// In order, one at a time. The batch as a whole fails only if all of it did.
    async fn answer_batch(
        &self,
        messages: Vec<Message<'_>>,
        peer: &Peer<'_>,
        trace: &Trace<'_>,
    ) -> Reply {
        let mut status = Status::BadRequest;
        let mut bodies = Vec::new();
        let Limits { batch_size, result_bytes, resource_bytes, .. } = self.limits;
        let mut room = batch_size.saturating_mul(result_bytes).saturating_add(resource_bytes);
        for message in messages {
            let reply = match message {
                Message::Request(Request { id: Some(id), .. }) if room == 0 => {
                    let error = rpc::Error::invalid_request(
                        "the batch's answers are too large; send this one by itself",
                    );
                    Reply::failure(Status::BadRequest, id, &error)
                }
                message => self.answer(message, peer, trace, true).await,
            };
            room = room.saturating_sub(reply.body.len());
            if reply.status == Status::Ok {
                status = Status::Ok;
            }
            if !reply.body.is_empty() {
                bodies.push(reply.body);
            }
        }
        if bodies.is_empty() { Reply::NONE } else { Reply { status, body: rpc::join(&bodies) } }
    }
}

impl Reply {
    const NONE: Self = Self { status: Status::Accepted, body: Vec::new() };

    fn success(id: Id, result: &impl serde::Serialize) -> Self {
        Self { status: Status::Ok, body: rpc::success(id, result) }
    }

    fn failure(status: Status, id: Id, error: &rpc::Error) -> Self {
        Self { status, body: rpc::failure(id, error) }
    }
}
