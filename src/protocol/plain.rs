//! The plain dialect: `list_tools`, `call_tool` and `list_sources`. It has no handshake or headers.

use std::borrow::Cow;

use serde_json::{Value, json};
use toolbooth_util::text::{quoted, suggestion};

use super::{CallError, Encoded, Refusal, Reply, RequestScope, Status, content, pipeline, sources};
use crate::observe::Trace;
use crate::registry::{CONFIRMATION, CallOptions, ErrorKind, ToolError};
use crate::rpc::{self, Error, Json, Object, Request, code};

struct Params<'a> {
    tool: Cow<'a, str>,
    inputs: Option<Json<'a>>,
    is_confirmed: bool,
    traceparent: Option<Cow<'a, str>>,
}

pub async fn answer(scope: &RequestScope<'_>, request: &Request<'_>, trace: &Trace<'_>) -> Reply {
    let result = match &*request.method {
        "list_tools" => Ok(list_tools(scope).to_string()),
        "call_tool" => call_tool(scope, request.params, trace).await,
        "list_sources" => Box::pin(sources::list(scope)).await.map(|list| list.to_string()),
        other => {
            let help = suggestion(other, ["list_tools", "call_tool", "list_sources"]);
            Err(bad(Error::method_not_found(format!("{}; {help}", quoted(other)))))
        }
    };
    match (request.id, result) {
        (Some(id), Ok(json)) => {
            Reply { status: Status::Ok, body: rpc::success_of(id, &json).into() }
        }
        (None, Ok(_) | Err(Refusal(Status::BadRequest, _))) => Reply::NONE,
        (id, Err(refusal)) => refusal.reply_to(id, scope.peer),
    }
}

fn list_tools(scope: &RequestScope) -> Value {
    let tools = scope.tools().map(|spec| {
        let mut tool = json!({"identifier": spec.name, "summary": spec.description, "schema": spec.input_schema()});
        if let Some(writes) = spec.writes {
            tool["writes"] = true.into();
            tool["asks"] = writes.asks_first.into();
        }
        // Secrets are listed outside the schema, since not every client accepts a keyword for them.
        let mut secrets = spec.open_params().filter(|param| param.has_secret()).peekable();
        if secrets.peek().is_some() {
            tool["secrets"] = secrets.map(|param| &*param.name).collect();
        }
        tool
    });
    json!({"availableTools": tools.collect::<Value>()})
}

/// Returns the result as JSON text.
async fn call_tool(
    scope: &RequestScope<'_>,
    params: Option<Json<'_>>,
    trace: &Trace<'_>,
) -> Result<String, Refusal> {
    let Params { tool, inputs, is_confirmed, traceparent } =
        parse(params).map_err(Error::invalid_params).map_err(bad)?;
    let input = pipeline::input(inputs, "inputs").map_err(bad)?;
    let options =
        CallOptions { is_confirmed, ..CallOptions::until(scope.peer.disconnected.clone()) };
    match scope.call(&tool, input, options, &trace.under(traceparent, None)).await {
        Ok(Encoded { output, json }) if output.content.is_empty() => Ok(json),
        Ok(Encoded { mut output, .. }) => {
            let blocks = std::mem::take(&mut output.content).into_iter().map(content::block);
            Ok(Encoded::from(output.with("content", blocks.collect::<Value>())).json)
        }
        Err(CallError::Unknown(message)) => Err(bad(Error::new(code::INVALID_PARAMS, message))),
        Err(CallError::Refused(refusal)) => Err(refusal),
        Err(CallError::Tool(error)) => Err(bad(as_error(error))),
    }
}

fn as_error(error: ToolError) -> Error {
    match error.kind {
        ErrorKind::Invalid => Error::new(code::INVALID_PARAMS, error.message),
        ErrorKind::NeedsInput(question) if question.key == CONFIRMATION => {
            let message = "This call changes something, and has to be confirmed. To go ahead, send \
                           it again with \"confirmed\": true beside toolId.";
            Error::new(code::INVALID_PARAMS, message)
                .with_data(json!({"confirm": question.message}))
        }
        ErrorKind::NeedsInput(_) => {
            Error::new(code::INTERNAL_ERROR, "This tool has to ask the user. Call it over MCP.")
        }
        _ => Error::new(code::INTERNAL_ERROR, error.message),
    }
}

fn parse(params: Option<Json<'_>>) -> Result<Params<'_>, String> {
    let params = params.ok_or("`params` with `toolId` and `inputs` is missing")?;
    if params.text().starts_with('[') {
        let mut items = params.parts();
        return match (items.next().map(Json::read), items.next(), items.next()) {
            (Some(Ok(tool)), inputs, None) => {
                Ok(Params { tool, inputs, is_confirmed: false, traceparent: None })
            }
            _ => Err("`params` by position must be [toolId, inputs]".into()),
        };
    }
    let params = Object::parse(params, "`params`")?;
    let tool = params.required_string("toolId")?;
    // Refuse unknown members: ignoring misplaced arguments would answer a different question.
    const MEMBERS: [&str; 4] = ["toolId", "inputs", "confirmed", "_meta"];
    if let Some(other) = params.names().find(|name| !MEMBERS.contains(name)) {
        return Err(format!("{} is unknown; a tool's arguments go in `inputs`", quoted(other)));
    }
    let meta = params.object("_meta").ok().flatten();
    let traceparent = meta.and_then(|meta| meta.string("traceparent").ok()?);
    Ok(Params {
        tool,
        inputs: params.get("inputs")?,
        is_confirmed: params.flag("confirmed")?,
        traceparent,
    })
}

fn bad(error: Error) -> Refusal {
    Refusal(Status::BadRequest, error)
}
