//! The size limit on results, for tools that do not page by themselves.

use serde_json::Value;

use crate::registry::{Output, ToolError, json_len};

/// Cuts the largest field of a result that is over the limit, and says so in the result.
pub fn fit(output: Output, limit: usize) -> Result<Output, ToolError> {
    if json_len(&output.fields) <= limit {
        return Ok(output);
    }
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
