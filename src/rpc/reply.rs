//! Serializes messages. None contains a line break, so each fits in one stdio line or SSE event.

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Error, Id};

const START: &str = r#"{"jsonrpc":"2.0","#;

pub fn success(id: Id, result: &impl Serialize) -> Vec<u8> {
    response(Some(id), "result", result)
}

/// Like [`success`], for a result that is JSON text already.
pub fn success_of(id: Id, result: &str) -> Vec<u8> {
    [START, r#""id":"#, id.text(), r#","result":"#, result, "}"].concat().into()
}

/// Like [`success`], but appends members to `result`, which must be an object. Each is a name that
/// needs no escapes, and JSON text.
pub fn success_with<'a>(
    id: Id,
    result: &impl Serialize,
    more: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Vec<u8> {
    let mut out = success(id, result);
    out.truncate(out.len() - "}}".len());
    for (name, json) in more {
        let separator = if out.last() == Some(&b'{') { "" } else { "," };
        append(&mut out, [separator, "\"", name, "\":", json]);
    }
    out.extend_from_slice(b"}}");
    out
}

pub fn failure(id: Id, error: &Error) -> Vec<u8> {
    response(Some(id), "error", error)
}

/// Serializes an error without an `id`, for a request that is rejected before it is parsed.
pub fn refusal(error: &Error) -> Vec<u8> {
    response(None, "error", error)
}

/// Joins the responses to a batch into one array.
pub fn join(responses: &[Vec<u8>]) -> Vec<u8> {
    [b"[", &responses.join(&b',')[..], b"]"].concat()
}

pub fn request(id: &str, method: &str, params: Value) -> Bytes {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string().into()
}

pub fn notification(method: &str, params: &impl Serialize) -> Bytes {
    let params = serde_json::to_string(params).expect("params have only string keys");
    format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params}}}"#, json!(method)).into()
}

fn response(id: Option<Id>, member: &str, value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::with_capacity(512);
    match id {
        Some(id) => append(&mut out, [START, r#""id":"#, id.text(), ",\"", member, "\":"]),
        None => append(&mut out, [START, "\"", member, "\":"]),
    }
    serde_json::to_writer(&mut out, value).expect("results have only string keys");
    out.push(b'}');
    out
}

fn append<const N: usize>(out: &mut Vec<u8>, parts: [&str; N]) {
    parts.iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
}
