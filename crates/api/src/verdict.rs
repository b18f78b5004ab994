//! The common ways in which a reply with a status of success reports a failure.

use serde_json::Value;
use toolbooth_util::json::members;

use super::reply::{REASONS, is_set};

const ERRORS: [&str; 5] = ["error", "errors", "errcode", "errorMessages", "error_message"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Success,
    Failure,
    /// It reports a failure, but also something that was done.
    Mixed,
}

/// Judges the reply to a write by each of its results: the items of a list, the mutations of
/// GraphQL, or else the object at `pick`.
pub fn of_write(reply: &Value, pick: &str) -> Verdict {
    let is_graphql = members(reply).all(|it| ["data", "errors", "extensions"].contains(&it.0));
    let results: Vec<_> = match reply {
        Value::Array(items) => items.iter().collect(),
        _ if is_graphql => {
            members(&reply["data"]).map(|it| it.1).filter(|it| it.is_object()).collect()
        }
        _ => reply.pointer(pick).into_iter().collect(),
    };
    let verdicts = results.into_iter().map(|result| of_object(result, false));
    match (of_object(reply, true), verdicts.reduce(|a, b| if a == b { a } else { Verdict::Mixed }))
    {
        (Verdict::Success, Some(verdict)) => verdict,
        (verdict, _) => verdict,
    }
}

/// Whether a read has failed, given the value at its `pick`. Any other value is data, since a
/// build's `"success": false` is an answer.
pub fn read_has_failed(reply: &Value, picked: Option<&Value>) -> bool {
    let has_nothing = match picked {
        None | Some(Value::Null) => true,
        Some(Value::Array(items)) => {
            items.is_empty() && REASONS.iter().any(|it| is_set(&reply[it]))
        }
        Some(_) => false,
    };
    has_nothing && of_object(reply, true) != Verdict::Success
}

/// Whether a reply is nothing but a failure and its reason, and so cannot be a record.
pub fn is_only_a_failure(reply: &Value) -> bool {
    let is_of_failure = |(name, value): (&str, &Value)| {
        !has_content(value)
            || REASONS.contains(&name)
            || ["ok", "success", "status", "code", "errcode", "response_metadata"].contains(&name)
    };
    let has_reason = ERRORS.iter().chain(&["message", "msg"]).any(|name| is_set(&reply[name]));
    has_reason && members(reply).all(is_of_failure) && of_object(reply, true) == Verdict::Failure
}

/// Below the top of a reply, an `error` or a `status` is more likely that of a record.
fn of_object(object: &Value, is_top: bool) -> Verdict {
    let has_id = ["id", "uuid", "sha"].iter().any(|name| is_set(&object[name]))
        && object.get("jsonrpc").is_none();
    if is_set(&object["userErrors"]) {
        return Verdict::Failure;
    } else if object["ok"] == false || object["success"] == false {
        return if has_id { Verdict::Mixed } else { Verdict::Failure };
    }
    let status = object["status"].as_str().unwrap_or_default().to_ascii_lowercase();
    let has_error = match is_top {
        true => {
            ERRORS.iter().any(|name| has_content(&object[name]))
                || ["error", "fail", "failed", "failure"].contains(&&*status)
        }
        false => object["errors"].is_array() && is_set(&object["errors"]),
    };
    let is_result = |(name, value): (&str, &Value)| {
        !REASONS.contains(&name)
            && !["meta", "extensions"].contains(&name)
            && (value.is_array() || value.is_object())
            && has_content(value)
    };
    match has_error && !has_id {
        true if members(object).any(is_result) => Verdict::Mixed,
        true => Verdict::Failure,
        false => Verdict::Success,
    }
}

/// `{"code": 0, "message": ""}` and `"0"` have none.
fn has_content(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().any(has_content),
        other => is_set(other) && other != "0",
    }
}
