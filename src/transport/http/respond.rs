//! Converts replies to HTTP responses, with the status code and headers that each needs.

use actix_web::body::{MessageBody, SizedStream};
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::{HttpRequest, HttpResponse};
use futures_util::stream;

use super::{auth, sse};
use crate::protocol::{Dispatcher, Reply, Status, Unsent};
use crate::rpc;

/// Builds the response for a reply that is small enough to bypass the backlog.
pub fn reply(dispatcher: &Dispatcher, request: &HttpRequest, reply: Reply) -> HttpResponse {
    answer(dispatcher, request, reply.status, Unsent::Small(reply.body))
}

pub fn answer(
    dispatcher: &Dispatcher,
    request: &HttpRequest,
    status: Status,
    body: Unsent,
) -> HttpResponse {
    let challenge = |error, needed| {
        Some((header::WWW_AUTHENTICATE, challenge(dispatcher, request, Some(error), needed)))
    };
    let (status, extra) = match &status {
        Status::Ok => (StatusCode::OK, None),
        Status::Accepted => return HttpResponse::Accepted().finish(),
        Status::Unanswered => return sse::single(body),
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
    extra.into_iter().for_each(|(name, value)| set(&mut response, name, value));
    response
}

/// Builds the error response for a request that is rejected before it is dispatched.
pub fn refuse(status: StatusCode, cause: &str) -> HttpResponse {
    let reason = status.canonical_reason().unwrap_or("Refused");
    let error = rpc::Error::new(rpc::code::INVALID_REQUEST, format!("{reason}: {cause}"));
    json(status, Unsent::Small(rpc::refusal(&error).into()))
}

pub fn wrong_method() -> HttpResponse {
    let mut response = refuse(StatusCode::METHOD_NOT_ALLOWED, "send JSON-RPC with POST");
    set(&mut response, header::ALLOW, "GET, POST");
    response
}

/// The value of `WWW-Authenticate`.
pub fn challenge(
    dispatcher: &Dispatcher,
    request: &HttpRequest,
    error: Option<&str>,
    needed: Option<&[String]>,
) -> String {
    let oauth = &dispatcher.service().auth.oauth;
    let oauth = oauth.as_ref().map(|oauth| oauth.challenge(auth::toolset(request), needed));
    let parameters: Vec<_> =
        error.map(|error| format!(r#"error="{error}""#)).into_iter().chain(oauth).collect();
    format!("Bearer {}", parameters.join(", ")).trim_end().to_owned()
}

pub fn set<B>(response: &mut HttpResponse<B>, name: HeaderName, value: impl TryInto<HeaderValue>) {
    if let Ok(value) = value.try_into() {
        response.headers_mut().insert(name, value);
    }
}

fn json(status: StatusCode, body: Unsent) -> HttpResponse {
    let body = match body {
        Unsent::Small(bytes) => bytes.boxed(),
        // actix copies whatever it is given into a buffer. In pieces, a large answer is held only
        // once, and counts as unsent until it is sent.
        large => SizedStream::new(large.bytes_left() as u64, stream::iter(large)).boxed(),
    };
    let mut response = HttpResponse::with_body(status, body);
    let content_type = HeaderValue::from_static("application/json");
    response.headers_mut().insert(header::CONTENT_TYPE, content_type);
    response
}
