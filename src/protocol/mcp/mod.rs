//! MCP in all of its revisions. This file settles which one a request speaks, and routes it.

mod headers;
mod lifecycle;
mod prompts;
mod resources;
mod revision;
mod tools;

use serde_json::{Value, json};

use super::{Peer, Reply, Service, Status};
use crate::observe::Trace;
use crate::rpc::{self, Error, Id, Object, Request};
use crate::wording::{clipped, quoted};

pub use headers::Headers;
pub use revision::Revision;

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const SERVER_INFO_KEY: &str = "io.modelcontextprotocol/serverInfo";
const UNSUPPORTED_VERSION: i32 = -32022;

/// How long a client may reuse a list that changes only with the config.
const LIST_TTL_MS: u64 = 60_000;

/// A request whose revision is settled.
struct Call<'a> {
    service: &'a Service,
    revision: Revision,
    params: Object<'a>,
    trace: Trace<'a>,
}

/// Whether a method belongs to MCP, and not to the plain dialect.
pub fn owns(method: &str) -> bool {
    method.contains('/') || matches!(method, "initialize" | "ping")
}

pub async fn answer(
    service: &Service,
    request: &Request<'_>,
    peer: &Peer<'_>,
    trace: &Trace<'_>,
    batched: bool,
) -> Reply {
    let Some(id) = request.id else {
        let version = peer
            .headers
            .as_ref()
            .map_or(Ok(None), |headers| headers.version()?.map(supported).transpose());
        return version.map_or_else(
            |error| Reply { status: Status::BadRequest, body: rpc::refusal(&error) },
            |_| Reply::NONE,
        );
    };
    let call = match admit(service, request, peer, trace, batched) {
        Ok(call) => call,
        Err(error) => return Reply::failure(Status::BadRequest, id, &error),
    };
    let stateless = call.revision.is_stateless();
    match route(&call, &request.method, peer).await {
        Ok(mut result) => {
            if stateless {
                result["resultType"] = "complete".into();
                result["_meta"] = json!({SERVER_INFO_KEY: lifecycle::server_info()});
            }
            Reply::success(id, &result)
        }
        Err(error) if stateless && error.code == rpc::code::METHOD_NOT_FOUND => {
            Reply::failure(Status::NotFound, id, &error)
        }
        Err(error) => Reply::failure(Status::Ok, id, &error),
    }
}

async fn route(call: &Call<'_>, method: &str, peer: &Peer<'_>) -> Result<Value, Error> {
    let stateless = call.revision.is_stateless();
    match method {
        "tools/call" => tools::call(call).await,
        "tools/list" => call.whole_list("tools", tools::list(call)),
        "resources/list" => resources::list(call).await,
        "resources/read" => resources::read(call).await,
        "resources/templates/list" => {
            call.whole_list("resourceTemplates", resources::templates(call))
        }
        "prompts/list" => call.whole_list("prompts", prompts::list(call)),
        "prompts/get" => prompts::get(call),
        "server/discover" if stateless => Ok(lifecycle::discover(call)),
        "initialize" if !stateless => lifecycle::initialize(call, peer),
        "ping" if !stateless => Ok(json!({})),
        _ => Err(Error::method_not_found(format!(
            "this server has no {} in MCP {}",
            quoted(method),
            call.revision.name()
        ))),
    }
}

/// The checks that come before any method. Each failure is a malformed request.
fn admit<'a>(
    service: &'a Service,
    request: &Request<'a>,
    peer: &Peer,
    trace: &'a Trace<'a>,
    batched: bool,
) -> Result<Call<'a>, Error> {
    if request.id == Some(Id::NULL) {
        return Err(Error::invalid_request("in MCP, `id` must not be null"));
    }
    let params = request.params.map(|raw| Object::parse(raw, "in MCP, `params`")).transpose();
    let params = params.map_err(Error::invalid_params)?.unwrap_or_default();
    let meta = params.object("_meta").map_err(Error::invalid_params)?.unwrap_or_default();
    let revision = revision_of(&request.method, &meta, peer)?;
    if revision.is_stateless() {
        meta.object(CAPABILITIES_KEY)
            .map_err(Error::invalid_params)?
            .ok_or_else(|| missing_meta(CAPABILITIES_KEY))?;
        if let Some(headers) = &peer.headers {
            headers.mirror(&request.method, &params)?;
        }
    }
    if batched && request.method == "initialize" {
        return Err(Error::invalid_request("`initialize` must not be part of a batch"));
    }
    if batched && !revision.has_batches() {
        return Err(Error::invalid_request(format!("MCP {} has no batches", revision.name())));
    }
    let trace = trace.under(meta.string("traceparent").ok().flatten());
    Ok(Call { service, revision, params, trace })
}

/// The request's own word counts first, then its header, then what the handshake settled.
fn revision_of(method: &str, meta: &Object, peer: &Peer) -> Result<Revision, Error> {
    if let Some(version) = meta.string(VERSION_KEY).map_err(Error::invalid_params)? {
        if let Some(headers) = &peer.headers {
            headers.confirm_version(&version)?;
        }
        return supported(&version);
    }
    if method == "initialize" {
        return Ok(Revision::NEWEST_WITH_HANDSHAKE);
    }
    let revision = match &peer.headers {
        Some(headers) => {
            headers.version()?.map(supported).transpose()?.or(headers.session_revision())
        }
        None => peer.negotiated.get(),
    };
    let revision = revision.unwrap_or(Revision::ASSUMED);
    if revision.is_stateless() || method == "server/discover" {
        return Err(missing_meta(VERSION_KEY));
    }
    Ok(revision)
}

fn supported(version: &str) -> Result<Revision, Error> {
    Revision::named(version).ok_or_else(|| {
        Error::new(UNSUPPORTED_VERSION, format!("Unsupported protocol version {}", quoted(version)))
            .with_data(json!({"supported": Revision::names(), "requested": clipped(version, 200)}))
    })
}

fn missing_meta(key: &str) -> Error {
    Error::invalid_params(format!("`params._meta` lacks `{key}`"))
}

impl Call<'_> {
    /// A list that always fits on one page, so that no cursor can be one of ours.
    fn whole_list(&self, name: &str, items: Value) -> Result<Value, Error> {
        match self.params.string("cursor").map_err(Error::invalid_params)? {
            Some(cursor) if !cursor.is_empty() => Err(foreign_cursor()),
            _ => Ok(self.cacheable(json!({name: items}), LIST_TTL_MS)),
        }
    }

    /// Always private: a shared cache must not hand out what lies behind a key.
    fn cacheable(&self, mut result: Value, ttl_ms: u64) -> Value {
        if self.revision.is_stateless() {
            result["ttlMs"] = ttl_ms.into();
            result["cacheScope"] = "private".into();
        }
        result
    }
}

fn foreign_cursor() -> Error {
    Error::invalid_params("`cursor` is not one that this server gave out; start again without it")
}
