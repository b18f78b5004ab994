//! The error object of a response.

use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;

pub mod code {
    pub const PARSE_ERROR: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const INTERNAL_ERROR: i32 = -32603;
}

#[derive(Debug, Serialize)]
pub struct Error {
    pub code: i32,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Error {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }

    pub fn parse(cause: impl Display) -> Self {
        Self::new(code::PARSE_ERROR, format!("Parse error: {cause}"))
    }

    pub fn invalid_request(cause: impl Display) -> Self {
        Self::new(code::INVALID_REQUEST, format!("Invalid request: {cause}"))
    }

    pub fn method_not_found(cause: impl Display) -> Self {
        Self::new(code::METHOD_NOT_FOUND, format!("Method not found: {cause}"))
    }

    pub fn invalid_params(cause: impl Display) -> Self {
        Self::new(code::INVALID_PARAMS, format!("Invalid params: {cause}"))
    }
}
