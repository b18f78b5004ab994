//! `resources/list`, `resources/templates/list` and `resources/read`.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::{Call, foreign_cursor};
use crate::registry::{Data, Resource, ToolError};
use crate::rpc::{Error, code};
use crate::wording::{clipped, quoted};

const PAGE: usize = 200;
/// Files change at any time.
const TTL_MS: u64 = 0;
const OWN_NOT_FOUND: i32 = -32002;

pub fn templates(call: &Call) -> Value {
    let families = call.service.registry.resources().map(|resources| resources.family());
    families.map(|family| json!({"uriTemplate": family.template, "name": family.name, "description": family.description})).collect()
}

/// The cursor is the last URI of the page before, so it holds on any replica and across changes.
pub async fn list(call: &Call<'_>) -> Result<Value, Error> {
    let cursor = call
        .params
        .string("cursor")
        .map_err(Error::invalid_params)?
        .filter(|cursor| !cursor.is_empty());
    let after = cursor.map(|cursor| {
        let uri = BASE64_URL_SAFE_NO_PAD
            .decode(&*cursor)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        uri.filter(|uri| call.service.registry.resources_at(uri).is_some())
            .ok_or_else(foreign_cursor)
    });
    let mut found = call
        .service
        .list_resources(after.transpose()?.as_deref(), PAGE + 1)
        .await
        .map_err(failed)?;
    let next = (found.len() > PAGE).then(|| BASE64_URL_SAFE_NO_PAD.encode(&found[PAGE - 1].uri));
    found.truncate(PAGE);
    let mut result = json!({"resources": found.into_iter().map(|resource| listed(call, resource)).collect::<Value>()});
    if let Some(next) = next {
        result["nextCursor"] = next.into();
    }
    Ok(call.cacheable(result, TTL_MS))
}

pub async fn read(call: &Call<'_>) -> Result<Value, Error> {
    let uri = call.params.required_string("uri").map_err(Error::invalid_params)?;
    let Some(contents) = call.service.read_resource(&uri).await.map_err(failed)? else {
        let code = if call.revision.has_own_not_found_code() {
            OWN_NOT_FOUND
        } else {
            code::INVALID_PARAMS
        };
        let error = Error::new(code, format!("Resource not found: {}", quoted(&uri)));
        return Err(error.with_data(json!({"uri": clipped(&uri, 4000)})));
    };
    let mut item = json!({"uri": uri, "mimeType": contents.mime_type});
    match contents.data {
        Data::Text(text) => item["text"] = text.into(),
        Data::Binary(bytes) => item["blob"] = BASE64_STANDARD.encode(bytes).into(),
    }
    Ok(call.cacheable(json!({"contents": [item]}), TTL_MS))
}

fn listed(call: &Call, resource: Resource) -> Value {
    let mut item =
        json!({"uri": resource.uri, "name": resource.name, "mimeType": resource.mime_type});
    if let Some(title) = resource.title.filter(|_| call.revision.has_titles()) {
        item["title"] = title.into();
    }
    if let Some(bytes) = resource.bytes {
        item["size"] = bytes.into();
    }
    item
}

fn failed(error: ToolError) -> Error {
    if let Some(detail) = &error.detail {
        log::error!("a resource failed: {detail}");
    }
    Error::new(code::INTERNAL_ERROR, error.message)
}
