//! How a client learns what this server is: `initialize` and `server/discover`.

use serde_json::{Value, json};

use super::{Call, LIST_TTL_MS, Revision};
use crate::protocol::Peer;
use crate::rpc::Error;

pub fn initialize(call: &Call, peer: &Peer) -> Result<Value, Error> {
    let wanted = call.params.required_string("protocolVersion").map_err(Error::invalid_params)?;
    let revision = Revision::negotiable(&wanted).unwrap_or(Revision::NEWEST_WITH_HANDSHAKE);
    peer.negotiated.set(Some(revision));
    Ok(described(call, json!({"protocolVersion": revision.name(), "serverInfo": server_info()})))
}

pub fn discover(call: &Call) -> Value {
    call.cacheable(described(call, json!({"supportedVersions": Revision::names()})), LIST_TTL_MS)
}

pub fn server_info() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

fn described(call: &Call, mut result: Value) -> Value {
    result["capabilities"] = json!({"tools": {}, "resources": {}, "prompts": {}});
    if let Some(instructions) = &call.service.instructions {
        result["instructions"] = instructions.as_str().into();
    }
    result
}
