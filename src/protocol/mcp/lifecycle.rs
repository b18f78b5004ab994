//! How a client learns what this server is: `initialize` and `server/discover`.

use serde_json::{Value, json};

use super::{Call, Revision, Session, session};
use crate::rpc::Error;

/// The value of `_meta` in each result in MCP 2026-07-28.
pub const META: &str = concat!(
    r#"{"io.modelcontextprotocol/serverInfo":{"name":"toolbooth","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}}"#
);

pub fn initialize(call: &Call) -> Result<Value, Error> {
    let wanted = call.required("protocolVersion")?;
    let revision = Revision::negotiable(&wanted).unwrap_or(Revision::NEWEST_WITH_HANDSHAKE);
    let capabilities = call.params.object("capabilities").ok().flatten().unwrap_or_default();
    call.scope.peer.session.replace(Some(Session {
        revision,
        has_forms: session::has_forms(&capabilities),
        client: session::client(&call.params, "clientInfo"),
    }));
    call.scope.peer.initialized.notify_one();
    let server = json!({"name": "toolbooth", "version": env!("CARGO_PKG_VERSION")});
    let result = json!({"protocolVersion": revision.name(), "serverInfo": server});
    Ok(described(call, revision, result))
}

pub fn discover(call: &Call) -> Value {
    call.cacheable(described(call, call.revision, json!({"supportedVersions": Revision::names()})))
}

fn described(call: &Call, revision: Revision, mut result: Value) -> Value {
    result["capabilities"] = json!({
        "tools": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "prompts": {"listChanged": true},
    });
    if revision.declares_completions() {
        result["capabilities"]["completions"] = json!({});
    }
    if let Some(instructions) = &call.scope.service.instructions {
        result["instructions"] = instructions.as_str().into();
    }
    result
}
