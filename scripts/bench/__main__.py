"""Measures toolbooth beside other MCP servers, and says whether it meets its targets."""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.calls import BenchError
from bench.measure import Options, Sample, measure, prove
from bench.report import report
from bench.rows import Row, all_rows


def main() -> None:
    arguments = parse_arguments()
    options = Options(arguments.seconds, arguments.connections, pin=not arguments.no_pin)
    with tempfile.TemporaryDirectory() as folder:
        binary, tools = arguments.binary.resolve(), arguments.tools
        rows = all_rows(binary, arguments.earlier, tools, Path(folder), arguments.search_set)
        chosen = [row for row in rows if re.search(arguments.only, row.name)]
        if not chosen:
            raise BenchError(f"--only matches none of: {', '.join(row.name for row in rows)}")
        samples = run_rounds(chosen, arguments.rounds, options)
    print(report(chosen, samples, options))


def run_rounds(rows: list[Row], rounds: int, options: Options) -> dict[str, list[Sample]]:
    # A broken peer shows at once, and no measured start is the one that reads from a cold disk.
    for row in rows:
        prove(row)
    samples: dict[str, list[Sample]] = {row.name: [] for row in rows}
    for number in range(1, rounds + 1):
        # Back and forth, so that a machine that speeds up or slows down favours nobody.
        for row in rows if number % 2 else reversed(rows):
            sample = measure(row, options)
            samples[row.name].append(sample)
            cpu = f", {sample.load.cpu_us:.1f} µs a call" if sample.load else ""
            progress = f"round {number} of {rounds}: {row.name}: {sample.start_ms:.0f} ms to start"
            print(progress + cpu, file=sys.stderr)
    return samples


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench.sh", description=__doc__)
    add = parser.add_argument
    add("--rounds", type=positive, default=5, help="runs of each row (%(default)s)")
    add("--seconds", type=positive, default=2, help="measured load in each run (%(default)s)")
    add("--connections", type=positive, default=32, help="calls under way (%(default)s)")
    add("--only", default="", metavar="REGEX", help="rows by name, such as 'order/' or 'rmcp'")
    add("--no-pin", action="store_true", help="do not keep the server and wrk to a core each")
    add("--search-set", type=Path, metavar="SET", help="a judged set, to measure docs_search")
    add("--earlier", required=True, help=argparse.SUPPRESS)
    add("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    add("--tools", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


if __name__ == "__main__":
    # As an exception, so that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except (BenchError, OSError, re.error, subprocess.SubprocessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
