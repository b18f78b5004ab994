//! MCP in all of its revisions. This file routes a request once its revision is known.

mod changes;
mod completion;
mod elicitation;
pub mod headers;
mod in_flight;
mod lifecycle;
mod listen;
mod negotiate;
mod progress;
mod prompts;
pub mod request_state;
mod resources;
pub mod revision;
pub mod session;
mod subscriptions;
mod tools;
mod use_once;

use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolbooth_util::text::quoted;

use super::{CallError, Dispatcher, Peer, Refusal, Reply, RequestScope, Status, content};
use crate::observe::Trace;
use crate::registry::{CallOptions, Content, Context, ErrorKind};
use crate::rpc::{self, Error, Id, Object, Request, code};
use revision::Revision;

pub use headers::{HeaderSource, Headers};
pub use in_flight::InFlight;
pub use request_state::StateSigner;
pub use session::Session;
pub use subscriptions::Subscriptions;

/// How long a client may reuse a list that changes only with the config.
const LIST_TTL_MS: u64 = 60_000;
/// The values of `resultType`, as JSON.
const COMPLETE: &str = r#""complete""#;
const INPUT_REQUIRED: &str = r#""input_required""#;

/// A request whose revision has been negotiated.
struct Call<'a> {
    scope: &'a RequestScope<'a>,
    id: Id<'a>,
    method: &'a str,
    revision: Revision,
    params: Object<'a>,
    meta: Object<'a>,
    /// Whether the client can show the user a form.
    can_ask: bool,
    cancel: CancellationToken,
    trace: Trace<'a>,
}

/// Why a request has no complete result.
enum Incomplete {
    Refused(Refusal),
    /// The user must answer a question first. Holds the result that asks it.
    InputRequired(Value),
    Cancelled,
}

/// Whether a method belongs to MCP, and not to the plain dialect.
pub fn is_mcp_method(method: &str) -> bool {
    method.contains('/') || matches!(method, "initialize" | "ping")
}

pub async fn answer(
    scope: &RequestScope<'_>,
    request: &Request<'_>,
    trace: &Trace<'_>,
    batched: bool,
) -> Reply {
    let (id, dispatcher, peer) = (request.id.unwrap_or(Id::NULL), scope.dispatcher, scope.peer);
    let call = match negotiate::negotiate(scope, id, request, trace, batched) {
        Ok(call) => call,
        Err(error) => return Reply::failure(Status::BadRequest, id, &error),
    };
    let _running = dispatcher.in_flight.running(peer, id, &call.cancel);
    match route(&call).await {
        _ if call.cancel.is_cancelled() => Reply::UNANSWERED,
        Ok(reply) => reply,
        Err(Incomplete::Refused(Refusal(status, error))) => Reply::failure(status, id, &error),
        Err(Incomplete::InputRequired(result)) => call.typed(INPUT_REQUIRED, result, None),
        Err(Incomplete::Cancelled) => Reply::UNANSWERED,
    }
}

pub fn handle_notification(dispatcher: &Dispatcher, notice: &Request, peer: &Peer) -> Reply {
    if let Some(Err(error)) = peer.headers.as_ref().map(negotiate::revision_in_headers) {
        return Refusal(Status::BadRequest, error).into();
    }
    if notice.method == "notifications/cancelled"
        && let Some(Ok(params)) = notice.params.map(|params| Object::parse(params, ""))
        && let Ok(Some(id)) = params.get("requestId")
    {
        dispatcher.in_flight.cancel(peer, id);
    }
    Reply::NONE
}

/// Calls the method's handler. The futures of rare methods are boxed to keep this future small.
async fn route(call: &Call<'_>) -> Result<Reply, Incomplete> {
    let stateless = call.revision.is_stateless();
    let result = match call.method {
        "tools/call" => return tools::call(call).await,
        "tools/list" => call.whole_list("tools", tools::list(call.scope, call.revision))?,
        "resources/list" => Box::pin(resources::list(call)).await?,
        "resources/read" => Box::pin(resources::read(call)).await?,
        "resources/templates/list" => {
            call.whole_list("resourceTemplates", resources::templates(call.scope))?
        }
        "prompts/list" => call.whole_list("prompts", prompts::list(call.scope))?,
        "prompts/get" => Box::pin(prompts::get(call)).await?,
        "completion/complete" => Box::pin(completion::complete(call)).await?,
        "server/discover" if stateless => lifecycle::discover(call),
        "subscriptions/listen" if stateless => return Box::pin(listen::listen(call)).await,
        "initialize" if !stateless => lifecycle::initialize(call)?,
        "ping" if !stateless => json!({}),
        "resources/subscribe" if !stateless => Box::pin(listen::subscribe(call)).await?,
        "resources/unsubscribe" if !stateless => listen::unsubscribe(call)?,
        method => {
            let cause =
                format!("this server has no {} in MCP {}", quoted(method), call.revision.name());
            let status = if stateless { Status::NotFound } else { Status::Ok };
            return Err(Refusal(status, Error::method_not_found(cause)).into());
        }
    };
    Ok(call.reply(result))
}

impl Call<'_> {
    fn reply(&self, result: impl Serialize) -> Reply {
        self.typed(COMPLETE, result, None)
    }

    /// `member` is the name and the JSON text of one more member of the result.
    fn typed(&self, kind: &str, result: impl Serialize, member: Option<(&str, &str)>) -> Reply {
        let stateless = [("resultType", kind), ("_meta", lifecycle::META)];
        let stateless = stateless.into_iter().filter(|_| self.revision.is_stateless());
        let body = rpc::success_with(self.id, &result, member.into_iter().chain(stateless));
        Reply { status: Status::Ok, body: body.into() }
    }

    fn context(&self) -> Context {
        self.scope.context(CallOptions::until(self.cancel.clone()))
    }

    fn required(&self, name: &str) -> Result<std::borrow::Cow<'_, str>, Error> {
        self.params.required_string(name).map_err(Error::invalid_params)
    }

    fn arguments(&self) -> Result<serde_json::Map<String, Value>, Error> {
        let raw = self.params.get("arguments").map_err(Error::invalid_params)?;
        super::pipeline::input(raw, "arguments")
    }

    /// Returns a list as one page. The server issues no cursor for it, so any cursor is refused.
    fn whole_list(&self, name: &str, items: Value) -> Result<Value, Error> {
        match self.params.string("cursor").map_err(Error::invalid_params)? {
            Some(cursor) if !cursor.is_empty() => Err(foreign_cursor()),
            _ => Ok(self.cacheable(json!({name: items}))),
        }
    }

    /// Adds cache hints to a result that changes only with the config. A shared cache must not
    /// serve what is behind a key or a proxy's login, and no cached copy should outlast the token.
    fn cacheable(&self, result: Value) -> Value {
        let identity = &self.scope.peer.identity;
        let life =
            identity.token_time_left().map_or(u64::MAX, |life| life.as_secs().saturating_mul(1000));
        let scope = if identity.is_local() { "public" } else { "private" };
        self.with_cache_hints(result, LIST_TTL_MS.min(life), scope)
    }

    /// Forbids caching of a result that comes from files, since those can change at any time.
    fn uncacheable(&self, result: Value) -> Value {
        self.with_cache_hints(result, 0, "private")
    }

    fn with_cache_hints(&self, mut result: Value, ttl_ms: u64, scope: &str) -> Value {
        if self.revision.is_stateless() {
            result["ttlMs"] = ttl_ms.into();
            result["cacheScope"] = scope.into();
        }
        result
    }

    /// Converts content to a block, or to a text description if the revision lacks its type.
    fn block(&self, content: Content) -> Value {
        content::block(match content {
            Content::Audio { mime_type, .. } if !self.revision.has_audio() => Content::Text(
                format!("(audio as {mime_type}, which MCP {} cannot carry)", self.revision.name()),
            ),
            Content::Link { uri, name } if !self.revision.has_links() => {
                Content::Text(format!("{name}: {uri}"))
            }
            content => content,
        })
    }
}

fn foreign_cursor() -> Error {
    Error::invalid_params("`cursor` is not one that this server gave out; start again without it")
}

impl From<Refusal> for Incomplete {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Error> for Incomplete {
    fn from(error: Error) -> Self {
        Refusal(Status::Ok, error).into()
    }
}

impl From<CallError> for Incomplete {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Unknown(message) => Error::new(code::INVALID_PARAMS, message).into(),
            CallError::Refused(refusal) => refusal.into(),
            CallError::Tool(error) => {
                error.detail.iter().for_each(|detail| log::error!("a request failed: {detail}"));
                match error.kind {
                    ErrorKind::Cancelled => Self::Cancelled,
                    ErrorKind::Invalid => Error::new(code::INVALID_PARAMS, error.message).into(),
                    _ => Error::new(code::INTERNAL_ERROR, error.message).into(),
                }
            }
        }
    }
}
