//! Parses and serializes JSON-RPC 2.0 messages. This layer knows nothing about specific methods.

mod error;
mod json;
mod object;
mod reply;

use std::borrow::Cow;

pub use error::{Error, code};
pub use json::Json;
pub use object::Object;
pub use reply::{failure, join, notification, refusal, request, success, success_of, success_with};

/// How deeply arrays and objects may nest in one message.
pub const MAX_DEPTH: usize = 64;

/// What one HTTP body or one line holds.
#[derive(Debug)]
pub enum Payload<'a> {
    Single(Message<'a>),
    Batch(Vec<Message<'a>>),
}

#[derive(Debug)]
pub enum Message<'a> {
    Request(Request<'a>),
    /// The client's reply to a server request, with the result if it succeeded. It is not answered.
    Response(Id<'a>, Option<Json<'a>>),
    Invalid(Id<'a>, Error),
}

#[derive(Debug)]
pub struct Request<'a> {
    /// Absent in a notification.
    pub id: Option<Id<'a>>,
    pub method: Cow<'a, str>,
    /// An object or an array.
    pub params: Option<Json<'a>>,
}

/// A request's id as the client spelled it.
pub type Id<'a> = Json<'a>;

/// Parses a payload. An error applies to the whole payload, and is answered with a null id.
pub fn parse(bytes: &[u8], max_batch: usize) -> Result<Payload<'_>, Error> {
    let text = std::str::from_utf8(bytes)
        .map_err(|error| Error::parse(format!("invalid UTF-8 at byte {}", error.valid_up_to())))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    // serde_json skips values at any depth, so the limit is checked here, once for all methods.
    if Json::is_deeper(text, MAX_DEPTH) {
        return Err(Error::parse(format!("nesting is deeper than {MAX_DEPTH} levels")));
    }
    let json = Json::check(text).map_err(Error::parse)?;
    if !json.text().starts_with('[') {
        return Ok(Payload::Single(message(json)));
    }
    match json.parts().count() {
        0 => Err(Error::invalid_request("the batch is empty")),
        count if count > max_batch => Err(Error::invalid_request(format!(
            "the batch has {count} messages, and the limit is {max_batch} (limits.batch_size)"
        ))),
        _ => Ok(Payload::Batch(json.parts().map(message).collect())),
    }
}

fn message(json: Json<'_>) -> Message<'_> {
    let envelope = Object::parse(json, "a request").and_then(|object| Ok((id(&object)?, object)));
    match envelope {
        Ok((id, object)) => classify(id, &object).unwrap_or_else(|cause| {
            Message::Invalid(id.unwrap_or(Id::NULL), Error::invalid_request(cause))
        }),
        Err(cause) => Message::Invalid(Id::NULL, Error::invalid_request(cause)),
    }
}

fn id<'a>(object: &Object<'a>) -> Result<Option<Id<'a>>, String> {
    match object.member("id")? {
        Some(id) if id.text().starts_with(['{', '[', 't', 'f']) => {
            Err("`id` must be a string, a number or null".into())
        }
        id => Ok(id),
    }
}

fn classify<'a>(id: Option<Id<'a>>, object: &Object<'a>) -> Result<Message<'a>, String> {
    if object.string("jsonrpc").ok().flatten().as_deref() != Some("2.0") {
        return Err(r#"`jsonrpc` must be "2.0""#.into());
    }
    let Some(method) = object.string("method")? else {
        return match (object.member("result")?, object.member("error")?) {
            (None, None) => Err("`method` is missing".into()),
            (result, error) => {
                let has_failed = error.is_some_and(|error| error != Json::NULL);
                Ok(Message::Response(id.unwrap_or(Id::NULL), result.filter(|_| !has_failed)))
            }
        };
    };
    let params = object.get("params")?;
    if params.is_some_and(|params| !params.text().starts_with(['{', '['])) {
        return Err("`params` must be an object or an array".into());
    }
    Ok(Message::Request(Request { id, method, params }))
}

#[cfg(test)]
mod tests;
