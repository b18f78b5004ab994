//! The channel for the messages that go to a client ahead of a reply.

use std::cell::{Cell, OnceCell};

use bytes::Bytes;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::sync::oneshot;

use super::Unsent;

pub struct Outbox {
    sender: OnceCell<Sender<Outgoing>>,
    /// Takes the receiving end of a channel that has yet to be made.
    on_open: Cell<Option<oneshot::Sender<Receiver<Outgoing>>>>,
}

pub enum Outgoing {
    /// Opens a stream or keeps it alive, without sending a message.
    Opened,
    Message(Bytes),
    Answer(Unsent),
}

impl Outgoing {
    /// Returns the bytes to send, if there are any.
    pub fn into_text(self) -> Option<Unsent> {
        match self {
            Self::Opened => None,
            Self::Message(bytes) => Some(Unsent::Small(bytes)),
            Self::Answer(answer) => Some(answer),
        }
    }
}

impl Outbox {
    /// How many messages may wait for a client that is slow to read.
    pub const CAPACITY: usize = 16;

    /// Makes an outbox whose channel is made at its first use, since most requests have none. The
    /// second value gives the channel's receiving end, or an error if the outbox is dropped unused.
    pub fn on_demand() -> (Self, oneshot::Receiver<Receiver<Outgoing>>) {
        let (on_open, opened) = oneshot::channel();
        (Self { sender: OnceCell::new(), on_open: Some(on_open).into() }, opened)
    }

    pub(super) fn sender(&self) -> &Sender<Outgoing> {
        self.sender.get_or_init(|| {
            let (sender, receiver) = mpsc::channel(Self::CAPACITY);
            let _ = self.on_open.take().map(|on_open| on_open.send(receiver));
            sender
        })
    }
}

impl From<Sender<Outgoing>> for Outbox {
    fn from(sender: Sender<Outgoing>) -> Self {
        Self { sender: sender.into(), on_open: Cell::default() }
    }
}
