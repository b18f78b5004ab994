"""Searches and reads the manual with the official Python client. Arguments: URL BINARY."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


async def check(transport: str, client: Client) -> None:
    async with client:
        tools = await client.list_tools()
        assert "docs_search" in [tool.name for tool in tools.tools]
        found = await client.call_tool("docs_search", {"keyword": "Are git-ignored files served?"})
        hit = found.structured_content["hits"][0]
        read = await client.call_tool("docs_read", {"uri": hit["uri"]})
        assert "git-ignored" in read.structured_content["text"], read
        resource = await client.read_resource(hit["uri"])
        assert "git-ignored" in resource.model_dump_json(), resource
        assert (await client.list_resources()).resources
        assert (await client.call_tool("docs_search", {"keyword": " "})).is_error
        assert client.protocol_version == "2026-07-28", client.protocol_version
        print(f"ok    Python mcp over {transport}: {client.protocol_version}")


async def main(url: str, binary: str) -> None:
    await check("HTTP", Client(url))
    process = StdioServerParameters(command=binary, args=["stdio"], env={"RUST_LOG": "error"})
    await check("stdio", Client(process))


asyncio.run(main(*sys.argv[1:]))
