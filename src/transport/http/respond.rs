//! A reply as an HTTP response: its status, and the headers that go with that.

use std::convert::Infallible;

use actix_web::HttpResponse;
use actix_web::body::{MessageBody, SizedStream};
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};

use super::events;
use crate::protocol::{Backlog, Hub, Reply, Status};
use crate::rpc;

const METHODS: &str = "GET, POST";

pub fn reply(hub: &Hub, Reply { status, body }: Reply) -> HttpResponse {
    let challenge =
        |error, needed| Some((header::WWW_AUTHENTICATE, challenge(hub, Some(error), needed)));
    let (status, extra) = match &status {
        Status::Ok => (StatusCode::OK, None),
        Status::Accepted => return HttpResponse::Accepted().finish(),
        Status::Unanswered => return events::single(Bytes::new()),
        Status::BadRequest => (StatusCode::BAD_REQUEST, None),
        Status::Unauthorized => (StatusCode::UNAUTHORIZED, challenge("invalid_token", None)),
        Status::Forbidden(needed) => {
            (StatusCode::FORBIDDEN, challenge("insufficient_scope", Some(needed)))
        }
        Status::NotFound => (StatusCode::NOT_FOUND, None),
        Status::WrongMethod => {
            (StatusCode::METHOD_NOT_ALLOWED, Some((header::ALLOW, "POST".into())))
        }
        Status::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
        Status::TooMany(seconds) => {
            (StatusCode::TOO_MANY_REQUESTS, Some((header::RETRY_AFTER, seconds.to_string())))
        }
        Status::Busy => (StatusCode::SERVICE_UNAVAILABLE, Some((header::RETRY_AFTER, "1".into()))),
    };
    let mut response = json(status, body);
    extra.into_iter().for_each(|(name, value)| set(&mut response, name, &value));
    response
}

/// For a request that is turned away unread.
pub fn refuse(status: StatusCode, cause: &str) -> HttpResponse {
    let reason = status.canonical_reason().unwrap_or("Refused");
    let error = rpc::Error::new(rpc::code::INVALID_REQUEST, format!("{reason}: {cause}"));
    json(status, rpc::refusal(&error).into())
}

pub fn wrong_method() -> HttpResponse {
    let mut response = refuse(StatusCode::METHOD_NOT_ALLOWED, "send JSON-RPC with POST");
    set(&mut response, header::ALLOW, METHODS);
    response
}

/// The value of `WWW-Authenticate`.
pub fn challenge(hub: &Hub, error: Option<&str>, needed: Option<&[String]>) -> String {
    let oauth = hub.service().gate.oauth.as_ref().map(|oauth| oauth.challenge(needed));
    let parameters: Vec<_> =
        error.map(|error| format!(r#"error="{error}""#)).into_iter().chain(oauth).collect();
    format!("Bearer {}", parameters.join(", ")).trim_end().to_owned()
}

pub fn set<B>(response: &mut HttpResponse<B>, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_bytes(value.as_bytes()) {
        response.headers_mut().insert(name, value);
    }
}

fn json(status: StatusCode, body: Bytes) -> HttpResponse {
    let body = match body.len() {
        ..=Backlog::LARGE => body.boxed(),
        length => SizedStream::new(length as u64, pieces(body).map(Ok::<_, Infallible>)).boxed(),
    };
    let mut response = HttpResponse::with_body(status, body);
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// actix copies whatever it is given into a buffer. In pieces, a large answer is held only once, and
/// counts as unsent until it is sent.
pub fn pieces(bytes: Bytes) -> impl Stream<Item = Bytes> {
    const PIECE: usize = 32 << 10;
    stream::iter(
        (0..bytes.len()).step_by(PIECE).map(move |at| bytes.slice(at..bytes.len().min(at + PIECE))),
    )
}
