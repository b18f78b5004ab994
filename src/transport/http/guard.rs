//! Turning a request away before its body is read.

use std::borrow::Cow;

use actix_web::http::StatusCode;
use actix_web::http::header::{self, AsHeaderName, ContentType, HeaderName, HeaderValue};
use actix_web::{HttpRequest, HttpResponse};

use crate::access::{Credentials, Denial, Gate};
use crate::rpc;

/// The response for a request that the gate does not let in.
pub fn denial(gate: &Gate, request: &HttpRequest) -> Option<HttpResponse> {
    // Never `connection_info`: it believes `X-Forwarded-Host`, which a page can set.
    let [host, origin, authorization] =
        [header::HOST, header::ORIGIN, header::AUTHORIZATION].map(|name| header(request, name));
    let credentials = Credentials {
        host: host.as_deref(),
        origin: origin.as_deref(),
        authorization: authorization.as_deref(),
    };
    let (cause, challenge) = match gate.admit(credentials).err()? {
        Denial::Forbidden(cause) => return Some(refuse(StatusCode::FORBIDDEN, &cause)),
        Denial::NoKey => ("send the key as `Authorization: Bearer KEY`", "Bearer"),
        Denial::WrongKey => ("the bearer key is wrong", r#"Bearer error="invalid_token""#),
    };
    Some(with_header(refuse(StatusCode::UNAUTHORIZED, cause), header::WWW_AUTHENTICATE, challenge))
}

pub fn refuse(status: StatusCode, cause: &str) -> HttpResponse {
    let reason = status.canonical_reason().unwrap_or("Refused");
    let error = rpc::Error::new(rpc::code::INVALID_REQUEST, format!("{reason}: {cause}"));
    HttpResponse::build(status).insert_header(ContentType::json()).body(rpc::refusal(&error))
}

pub fn with_header(
    mut response: HttpResponse,
    name: HeaderName,
    value: &'static str,
) -> HttpResponse {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

/// A header's value. Repeats are joined as HTTP defines, so none of them goes unchecked.
pub fn header(request: &HttpRequest, name: impl AsHeaderName) -> Option<Cow<'_, [u8]>> {
    let values = request.headers().get_all(name).map(|value| Cow::from(value.as_bytes()));
    values.reduce(|all, next| [&all, &b", "[..], &next].concat().into())
}
