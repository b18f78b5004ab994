//! `tools/list` and `tools/call`.

use serde::Serialize;
use serde_json::{Value, json};

use super::{COMPLETE, Call, Incomplete, Revision, elicitation, negotiate};
use crate::protocol::{CallError, Encoded, Refusal, Reply, RequestScope, Status};
use crate::registry::{CallOptions, Outcome, Output, Spec};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<'a> {
    content: Vec<Block<'a>>,
    is_error: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    #[serde(untagged)]
    Attached(Value),
}

pub fn list(scope: &RequestScope, revision: Revision) -> Value {
    let tools = scope.tools().map(|spec| {
        let mut tool = json!({
            "name": spec.name,
            "description": spec.description,
            "inputSchema": spec.input_schema(),
        });
        if revision.has_titles() {
            tool["title"] = spec.shown_title().into();
        }
        if let Some(schema) = spec.output_schema().filter(|_| revision.has_structured_content()) {
            tool["outputSchema"] = schema;
        }
        if revision.has_tool_annotations() {
            tool["annotations"] = annotations(&spec, revision);
        }
        tool
    });
    tools.collect()
}

fn annotations(spec: &Spec, revision: Revision) -> Value {
    let mut hints =
        json!({"readOnlyHint": spec.writes.is_none(), "openWorldHint": spec.is_open_world});
    // MCP gives these two a meaning only for a tool that writes.
    if let Some(writes) = spec.writes {
        hints["destructiveHint"] = writes.is_destructive.into();
        hints["idempotentHint"] = spec.is_idempotent.into();
    }
    // Before a tool had a title of its own, this was the place for one.
    if !revision.has_titles() {
        hints["title"] = spec.shown_title().into();
    }
    hints
}

pub async fn call(call: &Call<'_>) -> Result<Reply, Incomplete> {
    let name = call.required("name")?;
    if call.revision.is_stateless() {
        check_requirements(call, &name)?;
    }
    let attempt = async |scope: &RequestScope<'_>, input, options: CallOptions| {
        scope.call(&name, input, options, &call.trace).await
    };
    match elicitation::run(call, &name, attempt).await? {
        Ok(output) => Ok(reply(call, &name, output)),
        // Reply with a result and not a protocol error, so that the model can correct itself.
        Err(CallError::Tool(error)) => Ok(reply(call, &name, error.into_output().into())),
        Err(error) => Err(error.into()),
    }
}

/// Checks that the request has the headers and client capabilities that the tool requires.
fn check_requirements(call: &Call, name: &str) -> Result<(), Incomplete> {
    let spec = call.scope.registry().tool(name).map(|tool| tool.spec());
    let Some(spec) = spec.filter(|spec| spec.admits(&call.scope.caller)) else { return Ok(()) };
    if let Some(headers) = &call.scope.peer.headers
        && spec.params.iter().any(|param| param.header.is_some())
    {
        headers
            .mirror_arguments(spec, &call.arguments()?)
            .map_err(|error| Refusal(Status::BadRequest, error))?;
    }
    let lacks = |name: &&String| {
        let declared = call.meta.object(negotiate::CAPABILITIES_KEY).ok().flatten();
        !declared.is_some_and(|declared| matches!(declared.get(name), Ok(Some(_))))
    };
    match spec.client_capabilities.iter().find(lacks) {
        Some(name) => {
            let message = format!("This tool needs a client with the capability `{name}`.");
            Err(elicitation::missing_capability(message, json!({name: {}})))
        }
        None => Ok(()),
    }
}

/// Builds the result, with all fields both as text and as structured content, since some clients
/// give the model only one of the two.
fn reply(call: &Call, name: &str, Encoded { output, json }: Encoded) -> Reply {
    let Output { outcome, fields, content } = output;
    // A client refuses a result without structured content from a tool that has an output schema.
    let has_schema =
        || call.scope.registry().tool(name).is_some_and(|it| it.spec().result.is_some());
    let json = Some(&*json).filter(|_| !fields.is_empty() || content.is_empty() || has_schema());
    let text = json.map(|text| Block::Text { text });
    let attached = content.into_iter().map(|content| Block::Attached(call.block(content)));
    let content = text.into_iter().chain(attached).collect();
    let structured = json.filter(|_| call.revision.has_structured_content());
    let result = ToolResult { content, is_error: outcome == Outcome::Error };
    call.typed(COMPLETE, result, structured.map(|json| ("structuredContent", json)))
}
