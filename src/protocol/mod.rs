//! Dispatches a JSON-RPC payload and returns its reply, for both dialects and every transport.

mod audit;
mod backlog;
mod content;
mod denials;
mod guard;
pub mod mcp;
mod outbox;
mod peer;
mod pipeline;
mod plain;
mod reply;
mod scope;
mod service;
mod sources;
mod truncate;
mod write;

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::access::{Authenticator, ConcurrencyLimit, Quotas};
use crate::observe::{Metrics, Trace};
use crate::registry::Tracer;
use crate::rpc::{self, Id, Message, Payload, Request};

pub use backlog::Unsent;
pub use mcp::{HeaderSource, Headers};
pub use outbox::{Outbox, Outgoing};
pub use peer::{Peer, STALL_TIME};
pub use pipeline::CallError;
pub use reply::{Refusal, Reply, Status};
pub use scope::RequestScope;
pub use service::{Limits, Service};
use truncate::Encoded;

/// Answers requests with the current service, and holds the state that outlives a reload.
pub struct Dispatcher {
    current: watch::Sender<Arc<Service>>,
    pub metrics: Metrics,
    pub tracer: Option<Box<dyn Tracer>>,
    denials: denials::Denials,
    signer: mcp::StateSigner,
    in_flight: mcp::InFlight,
    streams: ConcurrencyLimit,
    pub backlog: backlog::Backlog,
    /// A concurrency limit for each tool, so that a slow tool does not block the others.
    loads: Quotas,
    /// Cancelled when the server is about to stop, which ends every stream.
    pub closing: CancellationToken,
}

impl Dispatcher {
    /// Creates a dispatcher. `secret` is the key that signs MCP's `requestState`.
    pub fn new(service: Service, secret: &[u8]) -> Self {
        Self {
            current: watch::Sender::new(service.into()),
            metrics: Metrics::default(),
            tracer: None,
            denials: denials::Denials::default(),
            signer: mcp::StateSigner::new(secret),
            in_flight: mcp::InFlight::default(),
            streams: ConcurrencyLimit::default(),
            backlog: backlog::Backlog::default(),
            loads: Quotas::default(),
            closing: CancellationToken::new(),
        }
    }

    pub fn service(&self) -> Arc<Service> {
        self.current.borrow().clone()
    }

    /// Replaces the service. Calls in progress finish on the service that they started on.
    pub fn publish(&self, service: Service) {
        self.current.send_replace(service.into());
    }

    /// Replaces only the authenticator. Open streams and sockets are checked against the new one.
    pub fn publish_auth(&self, auth: Authenticator) {
        self.current.send_modify(|current| {
            *current = Service { auth, ..Service::clone(current) }.into();
        });
    }

    /// Answers one HTTP body, line or frame.
    pub async fn dispatch(&self, bytes: &[u8], peer: &Peer<'_>, trace: &Trace<'_>) -> Reply {
        let limits = self.current.borrow().limits;
        match rpc::parse(bytes, limits.batch_size) {
            Ok(Payload::Single(message)) => self.answer(message, peer, trace, false).await,
            Ok(Payload::Batch(messages)) => {
                Box::pin(self.answer_batch(messages, peer, trace, limits)).await
            }
            Err(error) => Reply::failure(Status::BadRequest, Id::NULL, &error),
        }
    }

    /// Returns the reply to a message that is larger than `limits.body_bytes`.
    pub fn too_large(&self) -> Reply {
        let error = rpc::Error::invalid_request(format!(
            "the message is too large; the limit is {} bytes (limits.body_bytes)",
            self.service().limits.message_bytes
        ));
        Reply::failure(Status::TooLarge, Id::NULL, &error)
    }

    async fn answer(
        &self,
        message: Message<'_>,
        peer: &Peer<'_>,
        trace: &Trace<'_>,
        batched: bool,
    ) -> Reply {
        let request = match message {
            Message::Request(request) => request,
            Message::Response(id, result) => {
                if self.authorize(peer).is_ok() {
                    self.in_flight.answer(peer, id, result);
                }
                return Reply::NONE;
            }
            Message::Invalid(id, error) => return Reply::failure(Status::BadRequest, id, &error),
        };
        let is_mcp = mcp::is_mcp_method(&request.method);
        if is_mcp && request.id.is_none() {
            return mcp::handle_notification(self, &request, peer);
        }
        let scope = match self.authorize(peer) {
            Ok(scope) => scope,
            Err(refusal) => {
                self.record_denial(&request, peer, trace);
                return refusal.reply_to(request.id, peer);
            }
        };
        let reply = match scope.check_rate(&request, trace) {
            Ok(()) if is_mcp => mcp::answer(&scope, &request, trace, batched).await,
            Ok(()) => plain::answer(&scope, &request, trace).await,
            Err(refusal) => refusal.reply_to(request.id, peer),
        };
        scope.record_if_missed(&request, trace);
        reply
    }

    /// Answers a batch in order, one message at a time. The batch gets an error status only if
    /// every message failed, since a client that retried it would repeat the ones that succeeded.
    async fn answer_batch(
        &self,
        messages: Vec<Message<'_>>,
        peer: &Peer<'_>,
        trace: &Trace<'_>,
        Limits { batch_size, budget, is_shared, .. }: Limits,
    ) -> Reply {
        let (mut statuses, mut bodies) = (Vec::new(), Vec::new());
        let mut used = 0;
        let room =
            batch_size.saturating_mul(budget.result_bytes).saturating_add(budget.resource_bytes);
        for message in messages {
            peer.write_audit_line();
            let reply = match message {
                Message::Request(Request { id: Some(id), .. }) if used >= room => {
                    let cause = "the batch's answers are too large; send this one by itself";
                    Reply::failure(Status::BadRequest, id, &rpc::Error::invalid_request(cause))
                }
                Message::Request(Request { id: Some(id), .. })
                    if let Err(refusal) = self.backlog.admit(used, peer, is_shared) =>
                {
                    refusal.reply_to(Some(id), peer)
                }
                message => self.answer(message, peer, trace, true).await,
            };
            used += reply.body.len();
            statuses.push(reply.status);
            if !reply.body.is_empty() {
                bodies.push(reply.body.into());
            }
        }
        let status = match &statuses[..] {
            _ if bodies.is_empty() => return Reply::NONE,
            _ if statuses.contains(&Status::Ok) => Status::Ok,
            [first, ..] if statuses.iter().all(Status::is_retryable) => first.clone(),
            _ => Status::BadRequest,
        };
        Reply { status, body: rpc::join(&bodies).into() }
    }
}
