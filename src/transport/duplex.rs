//! Serves one pipe or WebSocket, on which either side may send a message at any time.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use bytes::Bytes;
use futures_util::stream::FuturesUnordered;
use futures_util::{Stream, StreamExt};
use tokio::sync::mpsc;

use crate::observe::Trace;
use crate::protocol::{Dispatcher, Outgoing, Peer};

/// While this many requests are running, no further message is read.
const MAX_IN_FLIGHT: usize = 64;

pub enum Frame {
    Message(Bytes),
    TooLarge,
}

/// Answers requests as they finish, so that a slow one holds up no other. It returns once the
/// input has ended, or the outbox is closed, and no request is left.
pub async fn serve(
    dispatcher: &Dispatcher,
    mut peer: Peer<'_>,
    trace: &Trace<'_>,
    incoming: impl Stream<Item = Frame>,
    outbox: mpsc::Sender<Outgoing>,
) {
    peer.outbox = Some(outbox.clone().into());
    let (peer, outbox) = (&peer, &outbox);
    let answer = async |frame| {
        let reply = match frame {
            Frame::Message(bytes) => dispatcher.dispatch(&bytes, peer, &trace.next()).await,
            Frame::TooLarge => dispatcher.too_large(),
        };
        if !reply.body.is_empty() {
            let _ = outbox.send(Outgoing::Answer(dispatcher.backlog.hold(reply.body, peer))).await;
        }
    };
    let (mut incoming, mut running) =
        (pin!(incoming.take_until(peer.disconnected.cancelled())), FuturesUnordered::new());
    let requests = poll_fn(|cx| {
        loop {
            // Start each request before reading on, so that `initialize` applies to later ones.
            while running.poll_next_unpin(cx) == Poll::Ready(Some(())) {}
            if peer.input_closed().is_cancelled() {
                return if running.is_empty() { Poll::Ready(()) } else { Poll::Pending };
            }
            // Requests that wait for the client do not count, or its answers might never be read.
            if running.len() - peer.waiting() >= MAX_IN_FLIGHT {
                return Poll::Pending;
            }
            match std::task::ready!(incoming.poll_next_unpin(cx)) {
                Some(frame) => running.push(answer(frame)),
                None => peer.input_closed().cancel(),
            }
        }
    });
    let background = async {
        let on_close = async {
            outbox.closed().await;
            peer.disconnected.cancel();
        };
        tokio::join!(dispatcher.listen_on_connection(peer), on_close);
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = requests => {}
        () = background => {}
    }
}
