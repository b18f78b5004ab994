"""The table and the verdict on each target, in Markdown."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from bench.measure import Options, Sample
from bench.rows import Row

Samples = Mapping[str, Sequence[Sample]]

COLUMNS = (
    *("CPU per call, µs (range)", "Calls/s", "p99, ms", "Core busy"),
    *("Idle, MB", "After load, MB", "Start, ms"),
)


def report(rows: Sequence[Row], samples: Samples, options: Options) -> str:
    return "\n".join(
        [
            conditions(len(samples[rows[0].name]), options),
            "",
            line("Call", "Server", *COLUMNS),
            "|---|---|" + "---:|" * len(COLUMNS),
            *(line(work(row), row.server, *cells(samples[row.name])) for row in rows),
            "",
            *targets(samples),
        ]
    )


def conditions(rounds: int, options: Options) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
    pinned = ", the server and wrk on a core each" if options.pin else ""
    load = f"{options.connections} connections for {options.seconds} s{pinned}"
    return f"Medians of {rounds} round{'s' if rounds > 1 else ''}: {load}. {machine}. Start is to the first answer."


def work(row: Row) -> str:
    detail = row.detail or ("" if row.is_http else "on stdio")
    return f"`{row.call.tool}` {detail}".rstrip()


def cells(samples: Sequence[Sample]) -> list[str]:
    idle = f"{median(sample.idle_mb for sample in samples):.1f}"
    start = f"{median(sample.start_ms for sample in samples):.1f}"
    loads = [sample.load for sample in samples if sample.load]
    if not loads:
        return ["", "", "", "", idle, "", start]
    cpu = [load.cpu_us for load in loads]
    return [
        f"{median(cpu):.1f} ({min(cpu):.1f}–{max(cpu):.1f})",
        f"{median(load.calls_per_second for load in loads):,.0f}",
        f"{median(load.p99_ms for load in loads):.2f}",
        f"{median(load.busy for load in loads):.0%}",
        idle,
        f"{median(load.memory_mb for load in loads):.1f}",
        start,
    ]


def targets(samples: Samples) -> Iterator[str]:
    """A line for each target. Its figure is NaN if one of its rows was not run."""

    def middle(name: str, figure: Callable[[Sample], float]) -> float:
        return median(map(figure, samples[name])) if name in samples else math.nan

    def cpu(name: str) -> float:
        return middle(name, lambda sample: sample.load.cpu_us if sample.load else math.nan)

    def start(name: str) -> float:
        return middle(name, lambda sample: sample.start_ms)

    clock, floor = cpu("clock/toolbooth"), cpu("clock/actix")
    yield at_least("`server_clock`: rmcp's CPU over ours", cpu("clock/rmcp") / clock, 2.3)
    distance = (clock - floor) / (cpu("clock/earlier") - floor)
    yield at_most("`server_clock`: our CPU above actix's, over the earlier build's", distance, 0.5)
    yield at_most("With log, key and audit, over without", cpu("clock/audited") / clock, 1.4)
    for name, work, least in [
        ("order", "`findOrder` on SQLite", 6),
        ("postgres", "`findOrder` on PostgreSQL", 3),
        ("mysql", "`findOrder` on MySQL", 3),
        ("rows", "A large result", 4),
    ]:
        ratio = cpu(f"{name}/toolbox") / cpu(f"{name}/toolbooth")
        yield at_least(f"{work}: MCP Toolbox's CPU over ours", ratio, least)
    search = cpu("search/toolbooth") / cpu("search/earlier")
    yield at_most("`docs_search`: our CPU over the earlier build's", search, 0.5)
    idle = middle("order/toolbooth", lambda sample: sample.idle_mb)
    yield at_most("Idle memory with the orders example, in MB", idle, 20)
    many = start("tools/toolbooth") / start("tools/earlier")
    yield at_most("Start with many tools, over the earlier build's", many, 0.2)
    yield at_most("Start to first answer on stdio, in ms", start("stdio/toolbooth"), 30)


def at_least(what: str, figure: float, least: float) -> str:
    return verdict(f"{what}, at least {least}", figure, figure >= least)


def at_most(what: str, figure: float, most: float) -> str:
    return verdict(f"{what}, at most {most}", figure, figure <= most)


def verdict(target: str, figure: float, is_met: bool) -> str:
    measured = f"{figure:.2f}, **{'met' if is_met else 'missed'}**"
    return f"- {target}: {'not measured' if math.isnan(figure) else measured}"


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
