//! JSON-RPC 2.0: bytes to messages, and results to bytes. This layer knows no method by name.

mod error;
mod object;
mod reply;

use std::borrow::Cow;

use serde_json::value::RawValue;

pub use error::{Error, code};
pub use object::Object;
pub use reply::{failure, join, notification, refusal, request, success};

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
    /// An answer to a request of ours, with its result unless it failed. It is never answered in turn.
    Response(Id<'a>, Option<&'a RawValue>),
    Invalid(Id<'a>, Error),
}

#[derive(Debug)]
pub struct Request<'a> {
    /// Absent in a notification.
    pub id: Option<Id<'a>>,
    pub method: Cow<'a, str>,
    /// An object or an array.
    pub params: Option<&'a RawValue>,
}

/// A request's id as the client spelled it, so that no number is rounded on its way back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Id<'a>(&'a str);

impl<'a> Id<'a> {
    pub const NULL: Id<'static> = Id("null");

    pub fn raw(self) -> &'a RawValue {
        serde_json::from_str(self.0).expect("an id is JSON")
    }
}

/// Reads a payload. An error here is a fault of the whole payload, and is answered with a null id.
pub fn parse(bytes: &[u8], max_batch: usize) -> Result<Payload<'_>, Error> {
    let text = std::str::from_utf8(bytes)
        .map_err(|error| Error::parse(format!("invalid UTF-8 at byte {}", error.valid_up_to())))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if nests_too_deeply(text) {
        return Err(Error::parse(format!("nesting is deeper than {MAX_DEPTH} levels")));
    }
    let not_json = |error: serde_json::Error| Error::parse(error.to_string());
    // The usual payload takes one pass. Only what is left has to be told apart.
    if let Ok(object) = Object::read(text) {
        return Ok(Payload::Single(message(Ok(object))));
    }
    let item = |raw| message(Object::parse(raw, "a request"));
    if !text.trim_start().starts_with('[') {
        return Ok(Payload::Single(item(serde_json::from_str(text).map_err(not_json)?)));
    }
    let items: Vec<&RawValue> = serde_json::from_str(text).map_err(not_json)?;
    match items.len() {
        0 => Err(Error::invalid_request("the batch is empty")),
        count if count > max_batch => Err(Error::invalid_request(format!(
            "the batch has {count} messages, and the limit is {max_batch} (limits.batch_size)"
        ))),
        _ => Ok(Payload::Batch(items.into_iter().map(item).collect())),
    }
}

fn message(object: Result<Object<'_>, String>) -> Message<'_> {
    let envelope = object.and_then(|object| Ok((id(&object)?, object)));
    match envelope {
        Ok((id, object)) => classify(id, &object).unwrap_or_else(|cause| {
            Message::Invalid(id.unwrap_or(Id::NULL), Error::invalid_request(cause))
        }),
        Err(cause) => Message::Invalid(Id::NULL, Error::invalid_request(cause)),
    }
}

fn id<'a>(object: &Object<'a>) -> Result<Option<Id<'a>>, String> {
    match object.member("id")?.map(RawValue::get) {
        Some(id) if id.starts_with(['{', '[', 't', 'f']) => {
            Err("`id` must be a string, a number or null".into())
        }
        id => Ok(id.map(Id)),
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
                let has_failed = error.is_some_and(|error| error.get() != "null");
                Ok(Message::Response(id.unwrap_or(Id::NULL), result.filter(|_| !has_failed)))
            }
        };
    };
    let params = object.get("params")?;
    if params.is_some_and(|params| !params.get().starts_with(['{', '['])) {
        return Err("`params` must be an object or an array".into());
    }
    Ok(Message::Request(Request { id, method, params }))
}

/// serde_json skips raw values at any depth, so the limit is checked here, once for all methods.
fn nests_too_deeply(text: &str) -> bool {
    // Counting is far quicker than following, and settles it for nearly every message.
    if text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() <= MAX_DEPTH {
        return false;
    }
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => drop(bytes.next()),
            b'[' | b'{' if !in_string && depth == MAX_DEPTH => return true,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests;
