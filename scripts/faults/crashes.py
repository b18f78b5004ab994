"""A process that is killed, and a disk that is full."""

import json
import os
import random
import shlex
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path

from .support import LEDGER, Rig, call, require

ROUNDS = 20
PAGES = 500
DOCS = '[docs.d]\npath = "docs"\n'


def write_pages(rig: Rig, edition: int) -> None:
    for page in range(PAGES):
        filler = " ".join(f"p{page}w{word}" for word in range(200))
        rig.write(f"docs/{page}.md", f"mark{edition}x{page} {filler}")


def kill_while_indexing(rig: Rig) -> str:
    chance, cache = random.Random(1), rig.folder / "cache"
    write_pages(rig, 0)
    with rig.serve(DOCS) as server:
        whole = server.seconds_to_ready
    command = [str(rig.binary), "stdio", "--cache-dir", str(cache)]
    for edition in range(1, ROUNDS + 1):
        write_pages(rig, edition)
        with subprocess.Popen(
            command, cwd=rig.folder, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            time.sleep(chance.uniform(0, whole * 1.2))
            process.kill()
        with rig.serve(DOCS) as server:
            for page in chance.sample(range(PAGES), 20):
                hits = server.call("docs_search", keyword=f"mark{edition}x{page}")["hits"]
                require(hits[0]["path"] == f"{page}.md", hits)
                require(hits[0]["snippet"].startswith(f"mark{edition}x"), hits)
    return f"{ROUNDS} kills, and every start after one answered from the current files"


def kill_while_writing(rig: Rig) -> str:
    chance, done = random.Random(1), 0
    for _ in range(ROUNDS + 1):
        with rig.serve(LEDGER + '[audit]\npath = "audit.jsonl"') as server:
            row = server.call("entries")["row"]
            # The write that was under way may have been made.
            require(row["count"] == row["last"] and row["last"] - done in (0, 1), (row, done))
            done = row["last"]
            lines = map(json.loads, (rig.folder / "audit.jsonl").read_text().splitlines())
            started = {line["arguments"]["id"] for line in lines if line["outcome"] == "STARTED"}
            require(started >= set(range(1, done + 1)), "a write is not in the audit trail")
            killer = threading.Timer(
                chance.uniform(0.02, 0.3), os.kill, [server.pid, signal.SIGKILL]
            )
            killer.start()
            with suppress(OSError, HTTPException, json.JSONDecodeError):
                while True:
                    require(server.call("add", id=done + 1)["outcome"] == "DONE", "it is not DONE")
                    done += 1
            killer.join()
    return f"{ROUNDS} kills among {done} writes; none that was DONE is lost, and all are audited"


def full_disk(rig: Rig) -> str:
    """The disk is a small tmpfs that only the server can see."""
    disk, launcher = rig.folder / "disk", rig.folder / "launch"
    disk.mkdir()
    write_pages(rig, 0)
    inner = 'mount -t tmpfs -o size=64k tmpfs "$0" && exec "$@"'
    words = shlex.join(["unshare", "-rm", "sh", "-c", inner, str(disk), str(rig.binary)])
    launcher.write_text(f'#!/bin/sh\nexec {words} "$@" 2>/dev/null\n')
    launcher.chmod(0o755)
    config = DOCS + LEDGER + '[audit]\npath = "disk/audit.jsonl"'
    with replace(rig, binary=launcher).serve(config, cache="disk/cache") as server:
        seen = Path(f"/proc/{server.pid}/root{disk}")
        left = [
            path for path in (seen / "cache").rglob("*") if path.is_file() and path.stat().st_size
        ]
        require(not left, f"a part of the index was left on the disk: {left}")
        (seen / "other").write_bytes(b"x" * 32_000)
        answers = [call(server, "add", id=entry) for entry in range(1, 201)]
        done = sum(answer.get("outcome") == "DONE" for answer in answers)
        require(done > 0 and "audit trail cannot" in answers[-1]["message"], answers[-1])
        require(server.call("entries")["row"]["count"] == done, "a write ran with no record")
        require(server.call("docs_search", keyword="mark0x1")["matches"], "search is broken")
        (seen / "other").unlink()
        require(server.call("add", id=1000)["outcome"] == "DONE", "writes do not resume")
        last = (seen / "audit.jsonl").read_text().splitlines()[-2:]
        require([json.loads(line)["outcome"] for line in last] == ["STARTED", "DONE"], last)
    return f"writes stopped after {done} and resumed once there was room; reads went on"
