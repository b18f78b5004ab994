"""`server_clock` in UTC on the Python SDK: over HTTP if the argument is a port, else on stdio.

It is the low-level server, which checks no arguments, without its tracing middleware.
"""

import asyncio
import json
import sys
from datetime import UTC, datetime

import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.types import CallToolRequestParams, CallToolResult, TextContent


def main() -> None:
    server: Server[object] = Server("clock", on_call_tool=call_tool)
    server.middleware.clear()
    if len(sys.argv) > 1:
        serve_http(server, int(sys.argv[1]))
    else:
        asyncio.run(serve_stdio(server))


async def call_tool(_: object, params: CallToolRequestParams) -> CallToolResult:
    if params.name != "server_clock":
        raise ValueError(f"unknown tool {params.name}")
    time = {"utc": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")}
    text = TextContent(type="text", text=json.dumps(time, separators=(",", ":")))
    return CallToolResult(content=[text], structured_content=time)


def serve_http(server: Server[object], port: int) -> None:
    uvicorn.run(
        server.streamable_http_app(json_response=True, stateless_http=True),
        host="127.0.0.1",
        port=port,
        loop="uvloop",
        http="httptools",
        log_level="error",
        access_log=False,
        proxy_headers=False,
    )


async def serve_stdio(server: Server[object]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    main()
