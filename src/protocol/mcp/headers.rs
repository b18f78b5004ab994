//! MCP's HTTP headers: the ones that mirror the body, and the session id.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Revision;
use crate::rpc::{Error, Object};
use crate::wording::quoted;

const HEADER_MISMATCH: i32 = -32020;

/// The values as they came. A repeated header is joined with commas, so it matches no body.
#[derive(Debug, Default)]
pub struct Headers<'a> {
    pub version: Option<Cow<'a, [u8]>>,
    pub method: Option<Cow<'a, [u8]>>,
    pub name: Option<Cow<'a, [u8]>>,
    pub session: Option<Cow<'a, [u8]>>,
}

impl Headers<'_> {
    /// A session id that describes itself, so that any replica can serve the next request. It
    /// holds only what the client claimed, so it is no credential and needs no signature.
    pub fn new_session(revision: Revision) -> String {
        format!("{}.{}", revision.name(), crate::random::hex::<16>())
    }

    pub(super) fn session_revision(&self) -> Option<Revision> {
        let session = std::str::from_utf8(self.session.as_deref()?).ok()?;
        Revision::negotiable(session.split_once('.')?.0)
    }

    pub(super) fn version(&self) -> Result<Option<&str>, Error> {
        text("MCP-Protocol-Version", self.version.as_deref())
    }

    pub(super) fn confirm_version(&self, in_body: &str) -> Result<(), Error> {
        same("MCP-Protocol-Version", self.version()?, in_body)
    }

    /// A gateway may have routed by these headers, so they must say what the body says.
    pub(super) fn mirror(&self, method: &str, params: &Object) -> Result<(), Error> {
        same("Mcp-Method", text("Mcp-Method", self.method.as_deref())?, method)?;
        let member = match method {
            "tools/call" | "prompts/get" => "name",
            "resources/read" => "uri",
            _ => return Ok(()),
        };
        let in_body = params.required_string(member).map_err(Error::invalid_params)?;
        let name = text("Mcp-Name", self.name.as_deref())?.map(decoded).transpose()?;
        same("Mcp-Name", name.as_deref(), &in_body)
    }
}

fn text<'a>(header: &str, value: Option<&'a [u8]>) -> Result<Option<&'a str>, Error> {
    let ascii = |bytes: &'a [u8]| std::str::from_utf8(bytes).ok().filter(|text| text.is_ascii());
    let not_ascii = || mismatch(format!("{header} must be ASCII"));
    value.map(|bytes| ascii(bytes).ok_or_else(not_ascii)).transpose()
}

fn decoded(value: &str) -> Result<Cow<'_, str>, Error> {
    let Some(encoded) = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="))
    else {
        return Ok(value.into());
    };
    let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.map(Cow::from).ok_or_else(|| mismatch("Mcp-Name is not valid Base64 of UTF-8".into()))
}

fn same(header: &str, value: Option<&str>, in_body: &str) -> Result<(), Error> {
    match value {
        Some(value) if value == in_body => Ok(()),
        Some(value) => Err(mismatch(format!(
            "{header} is {}, but the body says {}",
            quoted(value),
            quoted(in_body)
        ))),
        None => Err(mismatch(format!("{header} is missing; it must be {}", quoted(in_body)))),
    }
}

fn mismatch(cause: String) -> Error {
    Error::new(HEADER_MISMATCH, format!("Header mismatch: {cause}"))
}
