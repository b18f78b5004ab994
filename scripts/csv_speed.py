#!/usr/bin/env python3
"""Loads a generated CSV file of 100 MB, checks its sum, and gives time and memory. Linux only."""

import argparse
import random
import tempfile
from pathlib import Path

from harness import RELEASE_BINARY, memory, serving

SIZE = 100_000_000
CONFIG = """
[databases.d.tables]
t = { file = "t.csv", columns = { amount = "integer", spent_on = "date" } }
[tools.total]
description = "The sum."
database = "d"
sql = "select sum(amount) as total from t"
returns = "one"
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=RELEASE_BINARY)
    binary = parser.parse_args().binary
    with tempfile.TemporaryDirectory() as folder:
        total = generate(Path(folder, "t.csv"))
        Path(folder, "toolbooth.toml").write_text(CONFIG)
        with serving(binary, ["--config", f"{folder}/toolbooth.toml"], {}) as server:
            if server.call("total")["row"]["total"] != total:
                raise RuntimeError("the sum is wrong")
            ratio = memory(server.pid, "VmHWM") * 1e6 / SIZE
            print(f"ready in {server.seconds_to_ready:.1f} s; peak memory {ratio:.2f}x the file")


def generate(path: Path) -> int:
    dice = random.Random(1)
    total = row = 0
    with path.open("w") as out:
        size = out.write("id,employee_id,spent_on,description,amount,rate,status\n")
        while size < SIZE:
            row, amount, day = row + 1, dice.randrange(100_000), dice.randrange(10, 29)
            total += amount
            size += out.write(
                f'{row},EMP-{row % 9973:05},2026-03-{day},"Train, return",{amount},1.{day},SETTLED\n'
            )
    return total


if __name__ == "__main__":
    main()
