"""The calls that are measured, and what counts as an answer to each."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

REVISION = "2026-07-28"


class BenchError(Exception):
    """The measurement cannot be made, or could not be trusted."""


@dataclass(frozen=True)
class Call:
    tool: str
    # The arguments of each call in turn.
    arguments: Sequence[Mapping[str, str]]
    # What the text of a real result matches.
    pattern: str
    # A piece of that text as it is on the wire, which wrk can afford to look for in every answer.
    marker: str

    def bodies(self) -> list[str]:
        meta = {
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        params = ({"name": self.tool, "arguments": it, "_meta": meta} for it in self.arguments)
        requests = (
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": it} for it in params
        )
        return [json.dumps(request, separators=(",", ":")) for request in requests]

    def headers(self, key: str | None) -> dict[str, str]:
        return {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": REVISION,
            "Mcp-Method": "tools/call",
            "Mcp-Name": self.tool,
            **({"Authorization": f"Bearer {key}"} if key else {}),
        }

    def check(self, answer: bytes) -> None:
        """Raises unless `answer` is this call's result, in the revision that was asked for."""
        try:
            reply = json.loads(answer)
            result = reply["result"]
            complete = result["resultType"] == "complete" and not result.get("isError")
            if (
                reply["id"] == 1
                and complete
                and re.search(self.pattern, result["content"][0]["text"])
            ):
                return
        except (ValueError, LookupError, TypeError):
            pass
        raise BenchError(f"not a result of {self.tool}: {answer[:500]!r}")


CLOCK = Call(
    "server_clock",
    [{}],
    pattern=r'"utc":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"',
    marker=r"\"utc\":\"2",
)
ORDER = Call(
    "findOrder",
    [{"orderId": "ORD-1001"}],
    pattern='"id":"ORD-1001","customerName":"Example Bakery","total":12800,"status":"SHIPPING"',
    marker=r"\"customerName\":\"Example Bakery\"",
)
ROWS = Call(
    "listOrders",
    [{"status": "PENDING"}],
    pattern='"id":"ORD-1","customerName":"Customer 1","total":100,"status":"PENDING"',
    marker=r"\"customerName\":\"Customer 1000\"",
)


def searches(judged_set: Path) -> Call:
    """The questions of a set that search_quality.py can score."""
    lines = (judged_set / "queries.jsonl").read_text(encoding="utf-8-sig").split("\n")
    questions = [{"keyword": json.loads(line)["query"]} for line in lines if line.strip()]
    return Call("docs_search", questions, pattern=r'"snippet":"[^"]', marker=r"\"snippet\":")
