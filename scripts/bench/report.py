"""The table and the verdict on each target, in Markdown."""

import math
import operator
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
    """A line for each target. Rows are compared within each round, as the machine's speed drifts."""

    def figure(formula: Callable[..., float], *names: str) -> float:
        if not all(name in samples for name in names):
            return math.nan
        rounds = zip(*(map(cost, samples[name]) for name in names), strict=True)
        return median(formula(*costs) for costs in rounds)

    def ratio(first: str, second: str) -> float:
        return figure(operator.truediv, first, second)

    clock = "clock/toolbooth"
    yield at_least("`server_clock`: rmcp's CPU over ours", ratio("clock/rmcp", clock), 2.3)
    share = figure(distance, clock, "clock/earlier", "clock/actix")
    yield at_most("`server_clock`: our CPU above actix's, over the earlier build's", share, 0.5)
    yield at_most("With log, key and audit, over without", ratio("clock/audited", clock), 1.4)
    for name, work, least in [
        ("order", "`findOrder` on SQLite", 6),
        ("postgres", "`findOrder` on PostgreSQL", 3),
        ("mysql", "`findOrder` on MySQL", 3),
        ("rows", "A large result", 4),
    ]:
        times = ratio(f"{name}/toolbox", f"{name}/toolbooth")
        yield at_least(f"{work}: MCP Toolbox's CPU over ours", times, least)
    search = ratio("search/toolbooth", "search/earlier")
    yield at_most("`docs_search`: our CPU over the earlier build's", search, 0.5)
    idle = median([sample.idle_mb for sample in samples.get("order/toolbooth", [])] or [math.nan])
    yield at_most("Idle memory with the orders example, in MB", idle, 20)
    start = ratio("tools/toolbooth", "tools/earlier")
    yield at_most("Start with many tools, over the earlier build's", start, 0.2)
    yield at_most("Start to first answer on stdio, in ms", figure(float, "stdio/toolbooth"), 30)


def cost(sample: Sample) -> float:
    """The CPU per call, or the time to start for a row that gets no load."""
    return sample.load.cpu_us if sample.load else sample.start_ms


def distance(ours: float, earlier: float, floor: float) -> float:
    return (ours - floor) / (earlier - floor) if earlier > floor else math.inf


def at_least(what: str, figure: float, least: float) -> str:
    return verdict(f"{what}, at least {least}", figure, figure >= least)


def at_most(what: str, figure: float, most: float) -> str:
    return verdict(f"{what}, at most {most}", figure, figure <= most)


def verdict(target: str, figure: float, is_met: bool) -> str:
    measured = f"{figure:.2f}, **{'met' if is_met else 'missed'}**"
    return f"- {target}: {'not measured' if math.isnan(figure) else measured}"


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
