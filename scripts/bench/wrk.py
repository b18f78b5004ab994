"""Load from wrk, in which every answer has to be a real result."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.calls import BenchError
from bench.rows import Row

SCRIPT = Path(__file__).resolve().with_suffix(".lua")


@dataclass(frozen=True)
class Run:
    calls: int
    seconds: float
    p99_ms: float


def drive(row: Row, port: int, seconds: int, connections: int, prefix: Sequence[str]) -> Run:
    command = [*prefix, "wrk", "--threads", "1", "--connections", str(connections)]
    # wrk leaves what takes longer than its timeout out of the latencies.
    command += [
        "--duration",
        f"{seconds}s",
        "--timeout",
        f"{seconds + 1}s",
        "--script",
        str(SCRIPT),
    ]
    for name, value in row.call.headers(row.key).items():
        command += ["--header", f"{name}: {value}"]
    bodies = row.folder / "bodies.jsonl"
    bodies.write_text("\n".join(row.call.bodies()))
    command += [f"http://127.0.0.1:{port}/mcp", "--", str(bodies), row.call.marker]
    wrk = subprocess.run(command, capture_output=True, text=True, timeout=seconds + 30)
    if wrk.returncode != 0 or "\nfigures: " not in wrk.stdout:
        raise BenchError(f"wrk failed: {wrk.stderr or wrk.stdout}")
    line, _, first_wrong = wrk.stdout.partition("\nfigures: ")[2].partition("\n")
    figures = json.loads(line)
    calls, results, lost = figures["calls"], figures["results"], figures["socket_errors"]
    if results == 0 or results != calls or lost:
        counts = f"{results} of {calls} answers were results, with {lost} socket errors"
        raise BenchError(f"{counts}. {first_wrong[:500]}")
    return Run(calls, figures["duration_us"] / 1e6, figures["p99_us"] / 1000)
