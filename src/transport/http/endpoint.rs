//! `POST /mcp`: the one handler behind both dialects.

use std::time::Duration;

use actix_web::http::header::{self, Accept, ContentType, Header, HeaderName, Quality};
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder, web};

use super::{State, guard};
use crate::observe::Trace;
use crate::protocol::{Headers, Peer, Reply, Service, Status};

const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

/// How long a client may take to send a body. actix by itself would wait for ever.
pub const BODY_TIME: Duration = Duration::from_secs(10);

pub async fn handle(
    state: web::Data<State>,
    request: HttpRequest,
    body: web::Payload,
) -> HttpResponse {
    if let Some(denial) = guard::denial(&state.gate, &request) {
        return denial;
    }
    let service = match state.service.toolset(request.match_info().get("toolset")) {
        Ok(service) => service,
        Err(cause) => return guard::refuse(StatusCode::NOT_FOUND, &cause),
    };
    if request.method() != Method::POST {
        let refusal = guard::refuse(StatusCode::METHOD_NOT_ALLOWED, "send JSON-RPC with POST");
        return guard::with_header(refusal, header::ALLOW, "POST");
    }
    let body = match read_body(service, &request, body).await {
        Ok(body) => body,
        Err(response) => return response,
    };
    let [version, method, name, session] =
        [VERSION, METHOD, NAME, SESSION].map(|name| guard::header(&request, name));
    let peer =
        Peer { headers: Some(Headers { version, method, name, session }), ..Peer::default() };
    let [request_id, parent] = [REQUEST_ID, TRACEPARENT].map(|name| guard::header(&request, name));
    let trace = Trace::new(request_id.as_deref(), parent.as_deref());
    let reply = service.dispatch(&body, &peer, &trace).await;
    let mut response = HttpResponse::Ok();
    response.insert_header((REQUEST_ID, &*trace.request_id));
    if let Some(revision) = peer.negotiated.get() {
        response.insert_header((SESSION, Headers::new_session(revision)));
    }
    respond(&request, reply, response)
}

/// Takes any content type, since `curl -d` claims a form. The Origin check keeps browsers out.
async fn read_body(
    service: &Service,
    request: &HttpRequest,
    body: web::Payload,
) -> Result<web::Bytes, HttpResponse> {
    let limit = service.limits.message_bytes;
    let too_large = || respond(request, service.too_large(), HttpResponse::Ok());
    if header::ContentLength::parse(request).is_ok_and(|length| *length > limit) {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIME, body.to_bytes_limited(limit)).await {
        Ok(Ok(Ok(bytes))) => Ok(bytes),
        Ok(Ok(Err(error))) => {
            Err(guard::refuse(StatusCode::BAD_REQUEST, &format!("cannot read the body: {error}")))
        }
        Ok(Err(_)) => Err(too_large()),
        Err(_) => Err(guard::refuse(
            StatusCode::REQUEST_TIMEOUT,
            &format!("the body did not arrive within {} s", BODY_TIME.as_secs()),
        )),
    }
}

fn respond(request: &HttpRequest, reply: Reply, mut response: HttpResponseBuilder) -> HttpResponse {
    response.status(match reply.status {
        Status::Ok => StatusCode::OK,
        Status::Accepted => return response.status(StatusCode::ACCEPTED).finish(),
        Status::BadRequest => StatusCode::BAD_REQUEST,
        Status::NotFound => StatusCode::NOT_FOUND,
        Status::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
    });
    if reply.status == Status::Ok && accepts_only_events(request) {
        return response
            .content_type("text/event-stream")
            .insert_header((header::CACHE_CONTROL, "no-cache"))
            .insert_header(("x-accel-buffering", "no"))
            .body([b"event: message\ndata: ", &reply.body[..], b"\n\n"].concat());
    }
    response.insert_header(ContentType::json()).body(reply.body)
}

fn accepts_only_events(request: &HttpRequest) -> bool {
    let Ok(Accept(ranges)) = Accept::parse(request) else { return false };
    let accepts = |types: &[&str]| {
        let mut wanted = ranges.iter().filter(|range| range.quality > Quality::ZERO);
        wanted.any(|range| types.contains(&range.item.essence_str()))
    };
    accepts(&["text/event-stream", "text/*"])
        && !accepts(&["application/json", "application/*", "*/*"])
}
