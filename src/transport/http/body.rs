//! Reading a request's body, within limits of size, time and memory.

use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::http::header::{ContentLength, Header};
use actix_web::{HttpRequest, HttpResponse};
use futures_util::StreamExt;
use tokio::time::sleep;
use toolbooth_util::task::yield_to_ready_tasks;

use super::{State, respond};
use crate::protocol::Refusal;

/// How long a client may take to send a body. actix by itself would wait for ever.
pub const TIME: Duration = Duration::from_secs(10);
/// The most bodies larger than `LARGE` that are read at once, so that stalled uploads cannot
/// exhaust memory.
const MAX_LARGE: usize = 32;
const LARGE: usize = 16 << 10;

/// Reads a body of any content type, since `curl -d` claims a form. The Origin check stops CSRF.
pub async fn read(
    state: &State,
    request: &HttpRequest,
    mut payload: Payload,
) -> Result<Vec<u8>, HttpResponse> {
    let (dispatcher, mut permit) = (&state.dispatcher, None);
    let limit = dispatcher.service().limits.message_bytes;
    let mut admit = |bytes: usize| {
        if bytes > limit {
            return Err(dispatcher.too_large());
        }
        if bytes > LARGE && permit.is_none() {
            let busy = || Refusal::busy(&format!("{MAX_LARGE} large bodies are arriving"));
            permit = Some(state.large_bodies.try_acquire(MAX_LARGE).ok_or_else(busy)?);
        }
        Ok(())
    };
    let reject = |reply| respond::reply(dispatcher, request, reply);
    admit(ContentLength::parse(request).map_or(0, |length| *length)).map_err(reject)?;
    let read = async {
        let mut body = Vec::new();
        while let Some(chunk) = payload.next().await {
            let chunk = chunk.map_err(|error| {
                respond::refuse(StatusCode::BAD_REQUEST, &format!("cannot read the body: {error}"))
            })?;
            admit(body.len() + chunk.len()).map_err(reject)?;
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    };
    tokio::select! {
        biased;
        body = read => body,
        // actix decodes a body just after its handler starts, so most need no timer.
        () = async { yield_to_ready_tasks().await; sleep(TIME).await } => {
            let cause = format!("the body did not arrive within {} s", TIME.as_secs());
            Err(respond::refuse(StatusCode::REQUEST_TIMEOUT, &cause))
        }
    }
}
