"""Starts a toolbooth server on loopback and calls it, for the scripts that measure."""

import http.client
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RELEASE_BINARY = Path(__file__).resolve().parent.parent / "target/release/toolbooth"


@dataclass
class Server:
    connection: http.client.HTTPConnection
    pid: int
    seconds_to_ready: float

    def call(self, tool: str, **inputs: object) -> dict[str, Any]:
        """The result of one tool call. A failed call raises."""
        params = {"toolId": tool, "inputs": inputs}
        request = {"jsonrpc": "2.0", "id": 1, "method": "call_tool", "params": params}
        self.connection.request("POST", "/mcp", json.dumps(request).encode())
        reply = json.load(self.connection.getresponse())
        if "error" in reply:
            raise RuntimeError(f"{tool} {inputs}: {reply['error']['message']}")
        result: dict[str, Any] = reply["result"]
        return result


@contextmanager
def serving(binary: Path, arguments: Sequence[str], env: Mapping[str, str]) -> Iterator[Server]:
    """A server that is ready, and is stopped afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TOOLBOOTH_")}
    command = [str(binary), "serve", "--listen", f"127.0.0.1:{port}", *arguments]
    started = time.monotonic()
    with subprocess.Popen(command, env={**inherited, "RUST_LOG": "error", **env}) as process:
        try:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
            while not is_ready(connection):
                if process.poll() is not None or time.monotonic() - started > 600:
                    raise RuntimeError("the server did not become ready")
                time.sleep(0.005)
            yield Server(connection, process.pid, time.monotonic() - started)
        finally:
            process.kill()


def is_ready(connection: http.client.HTTPConnection) -> bool:
    try:
        connection.request("GET", "/readyz")
        response = connection.getresponse()
        response.read()
    except OSError:
        connection.close()
        return False
    return response.status == 200
