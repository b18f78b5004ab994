"""Mixed load while the config, the documents and PostgreSQL change under it."""

import itertools
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from harness import Server, memory

from .support import LEDGER, Rig, begin, call, descriptors, message, post, require


def config(edition: int) -> str:
    """Every fifth one rebuilds the index, and every seventh is broken."""
    return f"""{LEDGER}
[docs.d]
path = "docs"
exclude = ["none-{edition // 5}"]
[files]
path = "docs"
[audit]
path = "audit.jsonl"
[databases.pg]
postgres = "{os.environ["TEST_POSTGRES_URL"]}/postgres"
[tools.twice]
description = "Edition {edition}."
database = "pg"
params.n = {{ type = "integer", description = "A number" }}
sql = "{"oops" if edition % 7 == 6 else "select"} :n * 2 as n"
returns = "one"
"""


def soak(rig: Rig) -> str:
    for page in range(100):
        rig.write(f"docs/{page}.md", f"page{page}x first")
    with rig.serve(config(0)) as server, ThreadPoolExecutor(5) as pool:
        end = time.monotonic() + rig.soak_seconds
        loads = [pool.submit(repeat, load, server, end) for load in (search, write, query, listen)]
        samples, restarts = [], 0
        for edition in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(1)):
            rig.write("toolbooth.toml", config(edition))
            rig.write(f"docs/{edition % 100}.md", f"page{edition % 100}x edition {edition}")
            if edition % 30 == 10:
                subprocess.run(
                    [os.environ["TEST_POSTGRES_CTL"], "restart", "-m", "immediate"], check=True
                )
                restarts += 1
                (rig.folder / "audit.jsonl").unlink()
            time.sleep(1)
            samples.append((memory(server.pid, "VmRSS"), descriptors(server)))
        rounds = sum(load.result() for load in loads)
        require(call(server, "twice", n=2)["row"] == {"n": 4}, "PostgreSQL is not back")
    fifth = len(samples) // 5
    early, late = (
        [statistics.median(column) for column in zip(*part, strict=True)]
        for part in (samples[fifth : 2 * fifth], samples[-fifth:])
    )
    figures = (
        f"{rounds} rounds of calls, {len(samples)} edits, {restarts} restarts of PostgreSQL; from "
        f"the second fifth to the last, {early[0]:.0f} to {late[0]:.0f} MB "
        f"and {early[1]:.0f} to {late[1]:.0f} descriptors"
    )
    require(late[0] < early[0] * 1.15 and late[1] < early[1] + 10, figures)
    return figures


def repeat(load: Callable[[Server, int], None], server: Server, end: float) -> int:
    count = 0
    while time.monotonic() < end:
        count += 1
        load(server, count)
        time.sleep(0.005)
    return count


def search(server: Server, count: int) -> None:
    page = count % 100
    hit = call(server, "docs_search", keyword=f"page{page}x")["hits"][0]
    require(hit["path"] == f"{page}.md", hit)
    for tool in ("docs_read", "read_file"):
        read = call(server, tool, uri=hit["path"])
        require(read.get("text", "").startswith(f"page{page}x "), read)


def write(server: Server, count: int) -> None:
    added = call(server, "add", id=count)
    require(added.get("outcome") == "DONE", added)
    require(call(server, "entries")["row"] == {"count": count, "last": count}, "a wrong count")


def query(server: Server, count: int) -> None:
    answer = call(server, "twice", n=count)
    require(answer.get("row") == {"n": 2 * count} or "not available" in answer["message"], answer)


def listen(server: Server, _: int) -> None:
    request = b"GET /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n"
    with begin(server, request) as stream:
        require(stream.recv(100).startswith(b"HTTP/1.1 200"), "there is no stream")
        require('"twice"' in post(server, message("tools/list", {}))[1], "a tool is missing")
        time.sleep(0.2)
