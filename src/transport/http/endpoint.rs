//! `/mcp`: the one handler behind both dialects.

use actix_web::dev::Payload;
use actix_web::http::header::HeaderName;
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse, web};
use futures_util::FutureExt;
use futures_util::future::{Either, poll_immediate};
use tokio_util::sync::CancellationToken;
use toolbooth_util::task::yield_to_ready_tasks;

use super::headers::RequestHeaders;
use super::sse::{self, Accepted};
use super::{State, auth, body, respond};
use crate::access::Identity;
use crate::observe::QueuedLine;
use crate::protocol::{Headers, Outbox, Peer, Status, Unsent};

const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");

/// An authenticated request. It owns all of its data, since it may outlive the client's connection.
struct Exchange {
    state: web::Data<State>,
    request: HttpRequest,
    identity: Identity,
    /// The request's body, or `None` for the GET stream.
    body: Option<Vec<u8>>,
    outbox: Option<Outbox>,
    disconnected: CancellationToken,
}

/// A reply's status and body, and the headers that go with it.
type Ending = (Status, Unsent, [Option<(HeaderName, String)>; 2]);

pub async fn handle(
    state: &web::Data<State>,
    request: &HttpRequest,
    payload: Payload,
) -> HttpResponse {
    let (dispatcher, accepted) = (&state.dispatcher, Accepted::by(request));
    let identity = match auth::authenticate(dispatcher, request).await {
        Ok(identity) => identity,
        Err(denial) => return denial,
    };
    let body = match *request.method() {
        Method::POST => match body::read(state, request, payload).await {
            Ok(body) => Some(body),
            Err(response) => return response,
        },
        Method::GET if accepted.names_events => None,
        _ => return respond::wrong_method(),
    };
    let (outbox, opened) = Outbox::on_demand();
    let disconnected = CancellationToken::new();
    // actix drops this handler, or the body that it returns, when the client leaves.
    let disconnect_guard = disconnected.clone().drop_guard();
    let outbox = accepted.events.then_some(outbox);
    let exchange = Exchange {
        state: state.clone(),
        request: request.clone(),
        identity,
        body,
        outbox,
        disconnected,
    };
    let mut work = Box::pin(exchange.run());
    // Work that has to wait gets a task, since actix stops polling a handler whose client stalls.
    let ending = match poll_immediate(&mut work).await {
        Some(ended) => Either::Left(release(ended).map(Ok)),
        None => Either::Right(state.drain.spawn(work.then(release))),
    };
    // The outbox closes when the work ends, so with no first message there is only the reply.
    if let Ok(mut messages) = opened.await
        && let Some(first) = messages.recv().await
    {
        let last =
            ending.map(|it| it.map_or(Unsent::Small(web::Bytes::new()), |(_, body, _)| body));
        return sse::stream(first, messages, last, disconnect_guard);
    }
    let Ok((status, body, headers)) = ending.await else {
        let cause = "the server's log has the cause";
        return respond::refuse(StatusCode::INTERNAL_SERVER_ERROR, cause);
    };
    let mut response = match status {
        Status::Ok if !accepted.json && accepted.events => sse::single(body),
        _ => respond::answer(dispatcher, request, status, body),
    };
    for (name, value) in headers.into_iter().flatten() {
        respond::set(&mut response, name, value);
    }
    response
}

/// Lets the other requests that have arrived run first, and then writes the audit line. Their lines
/// then share one system call, and each step of a request finds its code in the processor's caches.
async fn release((ending, line): (Ending, Option<QueuedLine>)) -> Ending {
    yield_to_ready_tasks().await;
    drop(line);
    ending
}

impl Exchange {
    async fn run(self) -> (Ending, Option<QueuedLine>) {
        let (dispatcher, request) = (&self.state.dispatcher, &self.request);
        let request_headers = RequestHeaders::of(request);
        let mut peer = Peer::until(self.disconnected, self.identity, auth::toolset(request));
        (peer.headers, peer.outbox) = (Some(Headers(&request_headers)), self.outbox);
        let trace = auth::trace(dispatcher, request, &request_headers);
        let reply = match &self.body {
            Some(body) => dispatcher.dispatch(body, &peer, &trace).await,
            None => Box::pin(dispatcher.listen_over_get(&peer)).await,
        };
        let session = peer.new_session_id().map(|id| (SESSION, id));
        let body = dispatcher.backlog.hold(reply.body, &peer);
        let headers = [Some((auth::REQUEST_ID, trace.request_id.into_owned())), session];
        ((reply.status, body, headers), peer.audit_line.take())
    }
}
