"""A scratch folder with a server in it, and what can be seen of that from outside."""

import http.client
import json
import os
import socket
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Server, serving

LEDGER = """
[databases.d]
sqlite = "d.db"
init = "d.sql"
[tools.add]
description = "Adds an entry."
database = "d"
writes = true
confirm = false
params.id = { type = "integer", description = "Its id" }
sql = "insert into entries values (:id)"
[tools.entries]
description = "Counts the entries."
database = "d"
sql = "select count(*) as count, coalesce(max(id), 0) as last from entries"
returns = "one"
"""


@dataclass
class Rig:
    binary: Path
    folder: Path
    soak_seconds: int

    def write(self, path: str, content: str | bytes) -> None:
        """Puts a file in place in one step."""
        draft = self.folder / ".draft"
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        (self.folder / path).parent.mkdir(exist_ok=True)
        draft.replace(self.folder / path)

    def serve(self, config: str, cache: str = "cache") -> AbstractContextManager[Server]:
        self.write("d.sql", "create table entries (id integer primary key)")
        self.write("toolbooth.toml", config)
        arguments = ["--config", str(self.folder / "toolbooth.toml"), "--workers", "2"]
        env = {"TOOLBOOTH_CACHE_DIR": str(self.folder / cache), "RUST_LOG": "off"}
        return serving(self.binary, arguments, env)


def require(condition: object, problem: object) -> None:
    if not condition:
        raise RuntimeError(str(problem)[:1000])


def eventually(what: str, condition: Callable[[], object], seconds: float = 60) -> float:
    """Returns how long it took."""
    started = time.monotonic()
    while not condition():
        require(time.monotonic() - started < seconds, f"gave up waiting until {what}")
        time.sleep(0.05)
    return time.monotonic() - started


def message(method: str, params: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def post(server: Server, body: bytes, path: str = "/mcp") -> tuple[int, str]:
    """On a connection of its own, so that any thread may use it."""
    port = server.connection.port
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", path, body)
        response = connection.getresponse()
        return response.status, response.read().decode()


def call(server: Server, tool: str, **inputs: object) -> dict[str, Any]:
    """The result, or else the error."""
    reply = json.loads(post(server, message("call_tool", [tool, inputs]))[1])
    answer: dict[str, Any] = reply.get("result") or reply["error"]
    return answer


def begin(server: Server, data: bytes) -> socket.socket:
    """A connection on which these bytes have been sent."""
    connection = socket.create_connection(("127.0.0.1", server.connection.port), timeout=60)
    connection.sendall(data)
    return connection


def head(length: int) -> bytes:
    return f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def slowest_ms(action: Callable[[], object], times: int = 1) -> float:
    """The action has to return something true each time."""
    slowest = 0.0
    for _ in range(times):
        started = time.monotonic()
        require(action(), "an answer was wrong")
        slowest = max(slowest, time.monotonic() - started)
    return slowest * 1000


def descriptors(server: Server) -> int:
    return len(os.listdir(f"/proc/{server.pid}/fd"))
