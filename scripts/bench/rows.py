"""The rows of the table: which server answers which call, and with what settings."""

import hashlib
import secrets
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench import databases, large
from bench.calls import CLOCK, ORDER, ROWS, Call, searches
from harness import environment

PEERS = Path(__file__).resolve().parent / "peers"
EXAMPLE = Path(__file__).resolve().parents[2] / "examples/orders"

# The rate is the highest that a config may give: the limiter runs, and never refuses.
AUDITED = """
[keys.bench]
sha256 = "{sha256}"

[audit]
path = "audit.jsonl"

[limits]
calls_per_second = 1000000
"""


@dataclass(frozen=True)
class Row:
    name: str
    server: str
    call: Call
    # A server whose command has `{port}` is called over HTTP, and any other on stdio.
    command: Sequence[str | Path]
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    key: str | None = None
    warm_up_seconds: int = 1
    # The files in `folder` that have to gain a line with each call.
    records: Sequence[str] = ()
    # What tells the work from that of other rows with the same tool.
    detail: str = ""

    @property
    def is_http(self) -> bool:
        return any("{port}" in str(word) for word in self.command)


def all_rows(
    binary: Path, earlier: str, tools: Path, folder: Path, judged_set: Path | None
) -> list[Row]:
    """Every row. Fills `folder` with the orders example and whatever else the servers read."""

    def as_earlier(row: Row) -> Row:
        name, server = row.name.replace("/toolbooth", "/earlier"), f"toolbooth at {earlier}"
        command = [tools / "earlier/toolbooth", *row.command[1:]]
        env = {**row.env, "TOOLBOOTH_CACHE_DIR": str(folder / "earlier-cache")}
        return replace(row, name=name, server=server, command=command, env=env)

    for name in "toolbooth.toml", "shop.sql":
        shutil.copy(EXAMPLE / name, folder)
    clock, clock_audited, order, order_audited, stdio = toolbooth(binary, folder)
    actix, rmcp = baselines(tools, folder)
    typescript_http, typescript_stdio = typescript(tools, folder)
    python_http, python_stdio = python(tools, folder)
    searching, crowded = search(order, judged_set) if judged_set else None, many_tools(stdio)
    # Rows that are compared run close together.
    return [
        *(clock_audited, clock, rmcp, as_earlier(clock), actix, typescript_http, python_http),
        *(order_audited, order, toolbox(tools, folder, PEERS / "toolbox.yaml")),
        *on_servers(order, tools),
        *many_rows(order, tools),
        *([searching, as_earlier(searching)] if searching else []),
        *(stdio, typescript_stdio, python_stdio),
        *(crowded, as_earlier(crowded)),
    ]


def toolbooth(binary: Path, folder: Path) -> list[Row]:
    cache = {"TOOLBOOTH_CACHE_DIR": str(folder / "cache")}
    quiet = {**cache, "RUST_LOG": "error"}
    # This makes shop.db, which the Toolbox reads too.
    check = [str(binary), "check"]
    subprocess.run(check, cwd=folder, env=environment(quiet), stdout=subprocess.DEVNULL, check=True)
    key = secrets.token_hex(32)
    additions = AUDITED.format(sha256=hashlib.sha256(key.encode()).hexdigest())
    (folder / "audited.toml").write_text((folder / "toolbooth.toml").read_text() + additions)

    serve = [str(binary), "serve", "--workers", "1", "--listen", "127.0.0.1:{port}"]
    rows = []
    for work, call in ("clock", CLOCK), ("order", ORDER):
        plain = Row(f"{work}/toolbooth", "toolbooth", call, serve, folder, quiet)
        audited = replace(
            plain,
            name=f"{work}/audited",
            server="toolbooth with log, key and audit",
            command=[*serve, "--config", "audited.toml"],
            env=cache,
            key=key,
            records=("server.log", "audit.jsonl"),
        )
        rows += [plain, audited]
    stdio = Row("stdio/toolbooth", "toolbooth", CLOCK, [binary, "stdio"], folder, quiet)
    return [*rows, stdio]


def baselines(tools: Path, folder: Path) -> list[Row]:
    built = tools / "baselines/release"
    actix = "actix, a constant answer"
    return [
        Row("clock/actix", actix, CLOCK, [built / "bare-actix", "{port}"], folder),
        Row("clock/rmcp", "rmcp 3.17", CLOCK, [built / "rmcp-clock", "{port}"], folder),
    ]


def on_servers(order: Row, tools: Path) -> Iterator[Row]:
    for kind, name in ("postgres", "PostgreSQL"), ("mysql", "MySQL"):
        ours, theirs = databases.prepare(kind, order.folder)
        command = [*order.command, "--config", ours.name]
        peer, detail = toolbox(tools, order.folder, theirs), f"on {name}"
        yield replace(order, name=f"{kind}/toolbooth", command=command, detail=detail)
        yield replace(peer, name=f"{kind}/toolbox", detail=detail)


def many_rows(order: Row, tools: Path) -> Iterator[Row]:
    ours, theirs = large.many_rows(order.folder)
    command, detail = [*order.command, "--config", ours.name], f"of {large.ROWS:,} rows"
    peer = toolbox(tools, order.folder, theirs)
    yield replace(order, name="rows/toolbooth", call=ROWS, command=command, detail=detail)
    yield replace(peer, name="rows/toolbox", call=ROWS, detail=detail)


def many_tools(stdio: Row) -> Row:
    command = [*stdio.command, "--config", large.many_tools(stdio.folder).name]
    detail = f"among {large.TOOLS:,} tools"
    return replace(stdio, name="tools/toolbooth", call=ORDER, command=command, detail=detail)


def search(order: Row, judged_set: Path) -> Row:
    command = [*order.command, "--docs", judged_set.resolve() / "docs"]
    return replace(order, name="search/toolbooth", call=searches(judged_set), command=command)


def toolbox(tools: Path, folder: Path, config: Path) -> Row:
    # The Go program itself. The package's own command would add a Python process around it.
    [program] = tools.glob("python-peers/lib/*/site-packages/toolbox_server/bin/toolbox")
    command: list[str | Path] = [program, "--config", config]
    command += ["--address", "127.0.0.1", "--port", "{port}", "--log-level", "ERROR"]
    command += ["--disable-version-check", "--disable-reload"]
    # One worker, and fewer collections in exchange for more memory under load.
    env = {"GOMAXPROCS": "1", "GOGC": "400"}
    return Row("order/toolbox", "MCP Toolbox 1.15", ORDER, command, folder, env)


def typescript(tools: Path, folder: Path) -> list[Row]:
    # Node.js looks for packages beside the script.
    (folder / "node_modules").symlink_to(tools / "node-peers/node_modules")
    command = ["node", shutil.copy(PEERS / "typescript_sdk.mjs", folder)]
    env = {"NODE_ENV": "production", "NODE_COMPILE_CACHE": str(folder / "node-cache")}
    stdio = Row("stdio/typescript", "TypeScript SDK 2.6", CLOCK, command, folder, env)
    # The JIT compiler needs the longer warm-up.
    http = replace(stdio, name="clock/typescript", command=[*command, "{port}"], warm_up_seconds=6)
    return [http, stdio]


def python(tools: Path, folder: Path) -> list[Row]:
    command = [tools / "python-peers/bin/python", PEERS / "python_sdk.py"]
    stdio = Row("stdio/python", "Python SDK 2.4", CLOCK, command, folder)
    return [replace(stdio, name="clock/python", command=[*command, "{port}"]), stdio]
