//! The WebSocket endpoint `/ws`, which carries one JSON-RPC message in each frame.

use std::cell::Cell;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use actix_ws::{AggregatedMessage, AggregatedMessageStream, CloseCode, ProtocolError, Session};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::headers::RequestHeaders;
use super::socket_output::SocketOutput;
use super::{State, auth, respond};
use crate::observe::Trace;
use crate::protocol::{Dispatcher, Outbox, Peer, STALL_TIME};
use crate::transport::duplex::{self, Frame};

pub async fn handle(
    state: web::Data<State>,
    request: HttpRequest,
    body: web::Payload,
) -> HttpResponse {
    let identity = match auth::authenticate(&state.dispatcher, &request).await {
        Ok(identity) => identity,
        Err(denial) => return denial,
    };
    let toolset = auth::toolset(&request).map(str::to_owned);
    let peer = Peer::new(identity.clone(), toolset.as_deref());
    let permit = match state.dispatcher.authorize(&peer).and_then(|scope| scope.acquire_stream()) {
        Ok(permit) => permit,
        Err(refusal) => return respond::reply(&state.dispatcher, &request, refusal.into()),
    };
    let Ok((response, session, frames)) = actix_ws::handle_with_protocols(&request, body, &["mcp"])
    else {
        let cause = "this is a WebSocket, with the subprotocol `mcp`";
        return respond::refuse(StatusCode::BAD_REQUEST, cause);
    };
    let (response, output) = SocketOutput::attach(response);
    let limit = state.dispatcher.service().limits.message_bytes;
    let frames =
        frames.max_frame_size(limit).aggregate_continuations().max_continuation_size(limit);
    let dispatcher = state.dispatcher.clone();
    state.drain.spawn(async move {
        let _permit = permit;
        let peer = Peer::new(identity, toolset.as_deref());
        let trace = auth::trace(&dispatcher, &request, &RequestHeaders::of(&request));
        let trace = Trace { protocol: Some("websocket"), ..trace };
        serve(&dispatcher, peer, &trace, session, frames, output).await;
    });
    response
}

async fn serve(
    dispatcher: &Dispatcher,
    peer: Peer<'_>,
    trace: &Trace<'_>,
    session: Session,
    frames: AggregatedMessageStream,
    output: SocketOutput,
) {
    let (outbox, messages) = mpsc::channel(Outbox::CAPACITY);
    let (ending, disconnected) = (Cell::new(CloseCode::Normal), peer.disconnected.clone());
    let watched = Peer::new(peer.identity.clone(), peer.toolset);
    // After a revocation or at shutdown, stop reading, but still answer the running requests.
    let cut_off = async {
        ending.set(tokio::select! {
            () = dispatcher.until_revoked(&watched) => CloseCode::Policy,
            () = dispatcher.closing.cancelled() => CloseCode::Away,
        });
    };
    let on_close = stream::once(async { disconnected.cancel() }).filter_map(async |()| None);
    let incoming = read(frames, session.clone(), &ending).chain(on_close).take_until(cut_off);
    tokio::join!(
        duplex::serve(dispatcher, peer, trace, incoming, outbox),
        output.write(session.clone(), messages)
    );
    let _ = timeout(STALL_TIME, session.close(Some(ending.get().into()))).await;
}

fn read(
    frames: AggregatedMessageStream,
    session: Session,
    ending: &Cell<CloseCode>,
) -> impl Stream<Item = Frame> {
    stream::unfold(Some((frames, session)), async |open| {
        let (mut frames, mut session) = open?;
        let bytes = loop {
            match frames.recv().await? {
                Ok(AggregatedMessage::Text(text)) => break text.into_bytes(),
                Ok(AggregatedMessage::Binary(bytes)) => break bytes,
                Ok(AggregatedMessage::Ping(bytes)) => {
                    timeout(STALL_TIME, session.pong(&bytes)).await.ok()?.ok()?
                }
                Ok(AggregatedMessage::Pong(_)) => {}
                Ok(AggregatedMessage::Close(_)) => return None,
                Err(ProtocolError::Overflow) => {
                    ending.set(CloseCode::Size);
                    return Some((Frame::TooLarge, None));
                }
                Err(_) => {
                    ending.set(CloseCode::Protocol);
                    return None;
                }
            }
        };
        Some((Frame::Message(bytes), Some((frames, session))))
    })
}
