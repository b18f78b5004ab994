//! The plain dialect: `list_tools` and `call_tool`, with no handshake and no headers.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{CallError, Reply, Service, Status, pipeline};
use crate::observe::Trace;
use crate::rpc::{Error, Object, Request, code};
use crate::wording::{quoted, suggestion};

pub async fn answer(service: &Service, request: &Request<'_>, trace: &Trace<'_>) -> Reply {
    let result = match &*request.method {
        "list_tools" => Ok(list_tools(service)),
        "call_tool" => call_tool(service, request.params, trace).await,
        other => Err(Error::method_not_found(format!(
            "{}; {}",
            quoted(other),
            suggestion(other, ["list_tools", "call_tool"])
        ))),
    };
    match (request.id, result) {
        (Some(id), Ok(result)) => Reply::success(id, &result),
        (Some(id), Err(error)) => Reply::failure(Status::BadRequest, id, &error),
        (None, _) => Reply::NONE,
    }
}

fn list_tools(service: &Service) -> Value {
    let tools = service.registry.tools().map(|tool| {
        let spec = tool.spec();
        json!({"identifier": spec.name, "summary": spec.description, "schema": spec.input_schema()})
    });
    json!({"availableTools": tools.collect::<Value>()})
}

async fn call_tool(
    service: &Service,
    params: Option<&RawValue>,
    trace: &Trace<'_>,
) -> Result<Value, Error> {
    let (name, inputs) = tool_and_inputs(params).map_err(Error::invalid_params)?;
    match service.call(&name, pipeline::input(inputs, "inputs")?, trace).await {
        Ok(output) => Ok(output.fields.into()),
        Err(CallError::UnknownTool(message)) => Err(Error::new(code::INVALID_PARAMS, message)),
        Err(CallError::Tool(error)) if error.bad_arguments => {
            Err(Error::new(code::INVALID_PARAMS, error.message))
        }
        Err(CallError::Tool(error)) => Err(Error::new(code::INTERNAL_ERROR, error.message)),
    }
}

fn tool_and_inputs(params: Option<&RawValue>) -> Result<(Cow<'_, str>, Option<&RawValue>), String> {
    #[derive(Deserialize)]
    struct ByPosition<'a>(String, #[serde(borrow, default)] Option<&'a RawValue>);

    let params = params.ok_or("`params` with `toolId` and `inputs` is missing")?;
    if params.get().starts_with('[') {
        let ByPosition(name, inputs) = ByPosition::deserialize(params)
            .map_err(|_| "`params` by position must be [toolId, inputs]")?;
        return Ok((name.into(), inputs));
    }
    let params = Object::parse(params, "`params`")?;
    let name = params.required_string("toolId")?;
    // Arguments under another name would be dropped, and the answer would be to another question.
    const MEMBERS: [&str; 3] = ["toolId", "inputs", "_meta"];
    if let Some(other) = params.names().find(|name| !MEMBERS.contains(name)) {
        return Err(format!("{} is unknown; a tool's arguments go in `inputs`", quoted(other)));
    }
    Ok((name, params.get("inputs")?))
}
