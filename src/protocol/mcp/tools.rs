//! `tools/list` and `tools/call`.

use serde_json::{Value, json};

use super::Call;
use crate::protocol::{CallError, pipeline};
use crate::registry::Outcome;
use crate::rpc::{Error, code};

pub fn list(call: &Call) -> Value {
    let tools = call.service.registry.tools().map(|tool| {
        let spec = tool.spec();
        let mut tool = json!({
            "name": spec.name,
            "description": spec.description,
            "inputSchema": spec.input_schema(),
        });
        if call.revision.has_tool_annotations() {
            tool["annotations"] = json!({"readOnlyHint": true, "openWorldHint": false});
        }
        tool
    });
    tools.collect()
}

pub async fn call(call: &Call<'_>) -> Result<Value, Error> {
    let name = call.params.required_string("name").map_err(Error::invalid_params)?;
    let arguments = call.params.get("arguments").map_err(Error::invalid_params)?;
    let output =
        match call.service.call(&name, pipeline::input(arguments, "arguments")?, &call.trace).await
        {
            Ok(output) => output,
            // As a result, not a protocol error, so that the model sees it and can correct itself.
            Err(CallError::Tool(error)) => error.into_output(),
            Err(CallError::UnknownTool(message)) => {
                return Err(Error::new(code::INVALID_PARAMS, message));
            }
        };
    let fields = Value::Object(output.fields);
    let mut result = json!({
        "content": [{"type": "text", "text": fields.to_string()}],
        "isError": output.outcome == Outcome::Error,
    });
    // Some clients give the model only the text and others only the structure, so each is complete.
    if call.revision.has_structured_content() {
        result["structuredContent"] = fields;
    }
    Ok(result)
}
