//! Authenticates a request, and rejects it before its body is read.

use std::borrow::Cow;

use actix_web::http::StatusCode;
use actix_web::http::header::{self, AsHeaderName, HeaderName};
use actix_web::{HttpRequest, HttpResponse};
use toolbooth_util::text::clipped;

use super::headers::RequestHeaders;
use super::{forwarded, respond};
use crate::access::{Credentials, Denial, Identity};
use crate::observe::{Subject, Trace};
use crate::protocol::Dispatcher;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Returns the caller's identity, or the response to send if the request is denied.
pub async fn authenticate(
    dispatcher: &Dispatcher,
    request: &HttpRequest,
) -> Result<Identity, HttpResponse> {
    // Do not use `connection_info`: it trusts `X-Forwarded-Host`, which a web page can set.
    let [host, origin, authorization] =
        [header::HOST, header::ORIGIN, header::AUTHORIZATION].map(|name| header(request, name));
    let credentials = Credentials {
        host: host.as_deref(),
        origin: origin.as_deref(),
        authorization: authorization.as_deref(),
    };
    dispatcher.service().auth.check_request(credentials, toolset(request)).await.map_err(|denial| {
        // Record the route and not the path or query, in which a client may have put its key.
        let route = format!("{} {}", request.method(), request.match_pattern().unwrap_or_default());
        let subject = Subject::Request(clipped(&route, 200));
        dispatcher.record_unauthenticated(
            &trace(dispatcher, request, &RequestHeaders::of(request)),
            subject,
        );
        denial_response(dispatcher, request, denial)
    })
}

/// The name of the toolset in the request's path.
pub fn toolset(request: &HttpRequest) -> Option<&str> {
    request.match_info().get("toolset")
}

pub fn trace<'a>(
    dispatcher: &Dispatcher,
    request: &HttpRequest,
    request_headers: &RequestHeaders<'a>,
) -> Trace<'a> {
    let value = |name| request_headers.all(name).next();
    let client = value("user-agent").and_then(|name| std::str::from_utf8(name).ok());
    Trace {
        client: client.map(|name| clipped(name, 80)),
        address: forwarded::client_address(dispatcher, request),
        protocol: Some("http"),
        ..Trace::new(value("x-request-id"), value("traceparent"))
    }
}

fn denial_response(dispatcher: &Dispatcher, request: &HttpRequest, denial: Denial) -> HttpResponse {
    let unauthorized = |cause, error| {
        let challenge = respond::challenge(dispatcher, request, error, None);
        (StatusCode::UNAUTHORIZED, cause, header::WWW_AUTHENTICATE, challenge)
    };
    let (status, cause, name, value) = match denial {
        Denial::Forbidden(cause) => return respond::refuse(StatusCode::FORBIDDEN, &cause),
        Denial::NoKey => unauthorized("send a key or token as `Authorization: Bearer KEY`", None),
        Denial::Invalid(cause) => unauthorized(cause, Some("invalid_token")),
        // A 401 would make the client discard a token that may be valid.
        Denial::CannotTell => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the keys of oauth.issuer cannot be fetched",
            header::RETRY_AFTER,
            "10".into(),
        ),
    };
    let mut response = respond::refuse(status, cause);
    respond::set(&mut response, name, value);
    response
}

/// A header's value. Repeats are joined as HTTP defines, so none of them goes unchecked.
fn header(request: &HttpRequest, name: impl AsHeaderName) -> Option<Cow<'_, [u8]>> {
    let values = request.headers().get_all(name).map(|value| Cow::from(value.as_bytes()));
    values.reduce(|all, next| [&all, &b", "[..], &next].concat().into())
}
