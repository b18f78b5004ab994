//! `prompts/list` and `prompts/get`.

use serde_json::{Value, json};

use super::Call;
use crate::protocol::pipeline;
use crate::rpc::{Error, code};
use crate::wording::{quoted, suggestion};

pub fn list(call: &Call) -> Value {
    let prompts = call.service.registry.prompts().map(|prompt| {
        let spec = prompt.spec();
        let arguments = spec.params.iter().map(|param| json!({"name": param.name, "description": param.description, "required": !param.optional}));
        json!({"name": spec.name, "description": spec.description, "arguments": arguments.collect::<Value>()})
    });
    prompts.collect()
}

pub fn get(call: &Call) -> Result<Value, Error> {
    let name = call.params.required_string("name").map_err(Error::invalid_params)?;
    let prompts = call.service.registry.prompts();
    let prompt = prompts.clone().find(|prompt| prompt.spec().name == name).ok_or_else(|| {
        let cure = suggestion(&name, prompts.map(|prompt| &*prompt.spec().name));
        Error::new(code::INVALID_PARAMS, format!("Unknown prompt {}: {cure}", quoted(&name)))
    })?;
    let mut input =
        pipeline::input(call.params.get("arguments").map_err(Error::invalid_params)?, "arguments")?;
    // A client's form sends a field that was left empty as an empty string.
    input.retain(|_, value| value != "");
    let text = prompt.spec().validate(input).and_then(|(arguments, _)| prompt.render(&arguments));
    let text = text.map_err(|error| {
        Error::new(
            if error.bad_arguments { code::INVALID_PARAMS } else { code::INTERNAL_ERROR },
            error.message,
        )
    })?;
    Ok(json!({
        "description": prompt.spec().description,
        "messages": [{"role": "user", "content": {"type": "text", "text": text}}],
    }))
}
