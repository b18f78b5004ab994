//! Responses as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use actix_web::http::header;
use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder};
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use crate::protocol::Outgoing;

/// Proxies close a stream that is silent for a minute.
pub const HEARTBEAT: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// What a request's `Accept` allows.
pub struct Accepted {
    pub json: bool,
    pub events: bool,
    /// Whether it asks for them by name, as a browser's address bar or a bare curl does not.
    pub names_events: bool,
}

impl Accepted {
    pub fn by(request: &HttpRequest) -> Self {
        let values =
            request.headers().get_all(header::ACCEPT).filter_map(|value| value.to_str().ok());
        let mut accepted = Self { json: false, events: false, names_events: false };
        for mut parts in
            values.flat_map(|value| value.split(',')).map(|range| range.split(';').map(str::trim))
        {
            let range = parts.next().unwrap_or_default();
            if parts.any(|part| {
                part.strip_prefix("q=").is_some_and(|quality| quality.parse() == Ok(0.0))
            }) {
                continue;
            }
            let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(range));
            accepted.json |= is(&["application/json", "application/*", "*/*"]);
            accepted.events |= is(&["text/event-stream", "text/*", "*/*"]);
            accepted.names_events |= is(&["text/event-stream"]);
        }
        accepted
    }
}

/// A stream of one message, or of none if it is empty.
pub fn single(message: &[u8]) -> HttpResponse {
    head().body(event(message))
}

/// `presence` is held for as long as the client reads.
pub fn stream(
    first: Outgoing,
    messages: mpsc::Receiver<Outgoing>,
    last: impl Future<Output = Vec<u8>> + 'static,
    presence: DropGuard,
) -> HttpResponse {
    let rest = stream::unfold(messages, async |mut messages| {
        let next = tokio::time::timeout(HEARTBEAT, messages.recv()).await;
        Some((next.unwrap_or(Some(Outgoing::Opened))?, messages))
    });
    let chunks = stream::iter([first]).chain(rest).map(|message| match message {
        Outgoing::Opened => COMMENT,
        Outgoing::Message(message) => event(&message),
    });
    let last = stream::once(async move {
        let _presence = presence;
        event(&last.await)
    });
    head().streaming(chunks.chain(last).map(Ok::<_, Infallible>))
}

fn head() -> HttpResponseBuilder {
    let mut response = HttpResponse::Ok();
    response
        .content_type("text/event-stream")
        .insert_header((header::CACHE_CONTROL, "no-cache"))
        .insert_header(("x-accel-buffering", "no"));
    response
}

fn event(message: &[u8]) -> Bytes {
    if message.is_empty() {
        COMMENT
    } else {
        [b"event: message\ndata: ", message, b"\n\n"].concat().into()
    }
}
