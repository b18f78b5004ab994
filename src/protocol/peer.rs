//! The client's side of one HTTP request, pipe or WebSocket.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::mcp::{Headers, Session, Subscriptions};
use super::{Outbox, Outgoing};
use crate::access::Identity;
use crate::observe::QueuedLine;

/// A client that reads nothing from a stream for this long is treated as disconnected.
pub const STALL_TIME: Duration = Duration::from_secs(30);

pub struct Peer<'a> {
    pub identity: Identity,
    pub toolset: Option<&'a str>,
    /// Absent on a pipe or socket.
    pub headers: Option<Headers<'a>>,
    /// Absent if the client accepts no stream.
    pub outbox: Option<Outbox>,
    /// Cancelled when nothing more can reach the client.
    pub disconnected: CancellationToken,
    /// The audit line of an HTTP request's last call, until it is written.
    pub audit_line: Cell<Option<QueuedLine>>,
    input_closed: OnceCell<CancellationToken>,
    /// The session that `initialize` negotiated.
    pub(super) session: RefCell<Option<Session>>,
    pub(super) initialized: Notify,
    pub(super) subscriptions: OnceCell<Subscriptions>,
    connection: OnceCell<String>,
    waiting: Cell<usize>,
}

/// Counts a request as waiting for the client, and not for the server, until it is dropped.
pub(super) struct WaitGuard<'a>(&'a Cell<usize>);

impl<'a> Peer<'a> {
    pub fn new(identity: Identity, toolset: Option<&'a str>) -> Self {
        Self::until(CancellationToken::new(), identity, toolset)
    }

    pub fn until(
        disconnected: CancellationToken,
        identity: Identity,
        toolset: Option<&'a str>,
    ) -> Self {
        Self {
            identity,
            toolset,
            headers: None,
            outbox: None,
            disconnected,
            audit_line: Cell::default(),
            input_closed: OnceCell::new(),
            session: RefCell::default(),
            initialized: Notify::new(),
            subscriptions: OnceCell::new(),
            connection: OnceCell::new(),
            waiting: Cell::default(),
        }
    }

    /// Returns the token that is cancelled when nothing more can come from a pipe or socket.
    pub fn input_closed(&self) -> &CancellationToken {
        self.input_closed.get_or_init(CancellationToken::new)
    }

    /// The `Mcp-Session-Id` to give out, if this request was an `initialize`.
    pub fn new_session_id(&self) -> Option<String> {
        self.session.borrow().as_ref().map(Session::new_id)
    }

    /// Returns how many of this peer's requests are waiting for a person or for a change.
    pub fn waiting(&self) -> usize {
        self.waiting.get()
    }

    pub(super) fn wait_for_client(&self) -> WaitGuard<'_> {
        self.waiting.set(self.waiting.get() + 1);
        WaitGuard(&self.waiting)
    }

    /// Returns a random id that is unique to this pipe, socket or HTTP request.
    pub(super) fn connection(&self) -> &str {
        self.connection.get_or_init(toolbooth_util::random::hex::<16>)
    }

    /// Returns a key that all the messages of one connection or HTTP session share. A session id is
    /// not a credential, so the key includes the caller.
    pub(super) fn conversation(&self) -> Option<String> {
        let Some(headers) = &self.headers else {
            return Some(self.connection().to_owned());
        };
        Some(format!("{}\n{}", headers.session_id()?, self.identity.caller.id))
    }

    /// Call this before anything is sent, and before other work that may take long.
    pub(super) fn write_audit_line(&self) {
        drop(self.audit_line.take());
    }

    /// Sends a message ahead of the reply, and returns whether it was queued for the client.
    pub(super) async fn send(&self, message: Outgoing) -> bool {
        self.write_audit_line();
        let Some(outbox) = self.outbox.as_ref().map(Outbox::sender) else { return false };
        match self.headers {
            Some(_) => outbox.send_timeout(message, STALL_TIME).await.is_ok(),
            None => outbox.send(message).await.is_ok(),
        }
    }
}

impl Drop for WaitGuard<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}
