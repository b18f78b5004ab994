//! The size limit on results, for tools that do not page by themselves.

use serde_json::Value;
use toolbooth_util::text::size;

use crate::registry::{Budget, Content, Outcome, Output, ToolError, json_len};

/// A result with its fields as JSON text, which is made once to both measure and send them.
pub struct Encoded {
    pub output: Output,
    pub json: String,
}

impl From<Output> for Encoded {
    fn from(output: Output) -> Self {
        Self { json: serde_json::to_string(&output.fields).expect("keys are strings"), output }
    }
}

pub fn fit(output: Output, budget: Budget) -> Result<Encoded, ToolError> {
    let has_room =
        output.content.iter().map(Content::bytes).sum::<usize>() <= budget.resource_bytes;
    let encoded = Encoded::from(output);
    match encoded.output.outcome {
        _ if has_room && encoded.json.len() <= budget.result_bytes => Ok(encoded),
        // A write that was made must never look like one that failed, or be told to call again.
        Outcome::Done => {
            let changed = encoded.output.fields.get("changed").filter(|it| it.is_u64()).cloned();
            let done = Output::done("Done. The rest of the answer was too large to send.");
            Ok(done.with_some("changed", changed).with("truncated", true).into())
        }
        _ if has_room => cut(encoded.output, budget.result_bytes).map(Encoded::from),
        _ => Err(ToolError::failed(format!(
            "The result's content is over {} (limits.resource_bytes).",
            size(budget.resource_bytes as u64)
        ))),
    }
}

/// Cuts the largest field of a result that is over the limit, and says so in the result.
fn cut(output: Output, limit: usize) -> Result<Output, ToolError> {
    let advice = format!(
        "The result is over {limit} bytes (limits.result_bytes). Call again and ask for less."
    );
    let mut output = output.with("truncated", true).with("hint", advice.as_str());
    let excess = json_len(&output.fields).saturating_sub(limit);
    match output.fields.values_mut().max_by_key(json_len) {
        Some(Value::String(text)) => {
            text.truncate(text.floor_char_boundary(text.len().saturating_sub(excess)));
        }
        Some(Value::Array(items)) => {
            let mut freed = 0;
            while let Some(item) = items.pop_if(|_| freed < excess) {
                freed += json_len(&item) + 1;
            }
        }
        _ => {}
    }
    if json_len(&output.fields) <= limit { Ok(output) } else { Err(ToolError::failed(advice)) }
}
