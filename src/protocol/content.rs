//! Content as it is written on the wire. Both dialects use MCP's shapes.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::registry::{Content, Contents, Data};

pub fn block(content: Content) -> Value {
    let media = |kind, mime_type, bytes| json!({"type": kind, "mimeType": mime_type, "data": BASE64_STANDARD.encode(bytes)});
    match content {
        Content::Text(text) => json!({"type": "text", "text": text}),
        Content::Image { mime_type, bytes } => media("image", mime_type, bytes),
        Content::Audio { mime_type, bytes } => media("audio", mime_type, bytes),
        Content::Link { uri, name } => json!({"type": "resource_link", "uri": uri, "name": name}),
        Content::Embedded { uri, contents } => {
            json!({"type": "resource", "resource": resource(&uri, contents)})
        }
    }
}

pub fn resource(uri: &str, contents: Contents) -> Value {
    let mut item = json!({"uri": uri, "mimeType": contents.mime_type});
    match contents.data {
        Data::Text(text) => item["text"] = text.into(),
        Data::Binary(bytes) => item["blob"] = BASE64_STANDARD.encode(bytes).into(),
    }
    item
}
