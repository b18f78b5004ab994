//! Enough of an MCP client to list and call tools. Revision 2026-07-28 needs no handshake.

use anyhow::{Context, bail};
use serde_json::{Value, json};

use crate::Endpoint;

const REVISION: &str = "2026-07-28";

/// The tools that only read, as chat functions. Nobody is there to confirm a write.
pub async fn functions(desk: &Endpoint) -> anyhow::Result<Vec<Value>> {
    let list = ask(desk, "tools/list", json!({})).await?;
    let tools = list["tools"].as_array().into_iter().flatten();
    let function = |tool: &Value| {
        json!({"type": "function", "function": {
            "name": tool["name"],
            "description": tool["description"],
            "parameters": tool["inputSchema"],
        }})
    };
    Ok(tools.filter(|tool| tool["annotations"]["readOnlyHint"] == true).map(function).collect())
}

/// A tool's own error is a result like any other, so that the model can correct itself.
pub async fn call(desk: &Endpoint, name: &str, arguments: Value) -> anyhow::Result<String> {
    let result = ask(desk, "tools/call", json!({"name": name, "arguments": arguments})).await?;
    let blocks = result["content"].as_array().into_iter().flatten();
    Ok(blocks.filter_map(|block| block["text"].as_str()).collect())
}

async fn ask(desk: &Endpoint, method: &str, mut params: Value) -> anyhow::Result<Value> {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    // toolbooth answers with JSON unless it has progress or a question, and neither is asked for.
    let accept = ("Accept", "application/json, text/event-stream");
    let mut headers = vec![accept, ("MCP-Protocol-Version", REVISION), ("Mcp-Method", method)];
    headers.extend(params["name"].as_str().map(|name| ("Mcp-Name", name)));
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let reply = desk.post(&headers, &request).await.context("the desk failed")?;
    match reply.get("result") {
        Some(result) => Ok(result.clone()),
        None => bail!("the desk refused {method}: {}", reply["error"]["message"]),
    }
}
