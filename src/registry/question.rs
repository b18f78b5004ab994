//! Asking the user. A call never waits for a person: it ends, and runs again with the reply.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::Arguments;

/// The key of the question that comes before a write.
pub(crate) const CONFIRMATION: &str = "toolbooth_confirm";

#[derive(Clone, Debug)]
pub struct Question {
    /// Tells it from the call's other questions.
    pub key: String,
    pub message: String,
    /// A flat JSON Schema of the form to fill in.
    pub schema: Value,
    /// Stands for all that a reply is a reply to.
    pub(crate) digest: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Response {
    /// With the form as the client sent it, which need not fit the schema.
    Accepted(Map<String, Value>),
    Declined,
    /// The user dismissed the question, or never answered.
    Unanswered,
}

/// A response that a call has been given.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Said {
    pub key: String,
    /// Of the question that was shown. Absent if the client answered before it was asked.
    pub digest: Option<String>,
    pub response: Response,
}

impl Question {
    pub fn new(key: impl Into<String>, message: impl Into<String>, schema: Value) -> Self {
        let message = message.into();
        Self { key: key.into(), digest: digest(&json!([message, schema])), message, schema }
    }

    /// A form with no fields: to accept it is to say yes.
    pub(super) fn confirmation(text: &str, arguments: &Arguments) -> Self {
        let question = Self::new(CONFIRMATION, text, json!({"type": "object", "properties": {}}));
        Self { digest: digest(&json!([text, arguments.as_map()])), ..question }
    }

    pub(crate) fn answered(self, response: Response) -> Said {
        Said { key: self.key, digest: Some(self.digest), response }
    }
}

fn digest(value: &Value) -> String {
    crate::wording::hex(&Sha256::digest(value.to_string()))
}
