#!/usr/bin/env python3
"""Scores docs_search on judged sets, through a running server.

A set is a folder with docs/ and queries.jsonl. Each line of that file has `query`, and `relevant`,
which maps a path under docs/ to its grade. The score is mean nDCG@10 with linear gains.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from harness import RELEASE_BINARY, serving

DEPTH = 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--binary", type=Path, default=RELEASE_BINARY)
    parser.add_argument("--at-least", type=float, default=0, help="fail below this score")
    arguments = parser.parse_args()
    worst = 1.0
    for folder in arguments.sets:
        scores = score_set(arguments.binary, folder)
        mean = statistics.fmean(scores)
        error = statistics.pstdev(scores) / math.sqrt(len(scores))
        print(f"{folder.name}: nDCG@{DEPTH} {mean:.4f} ± {error:.4f} over {len(scores)} questions")
        worst = min(worst, mean)
    return int(worst < arguments.at_least)


def score_set(binary: Path, folder: Path) -> list[float]:
    lines = (folder / "queries.jsonl").read_text(encoding="utf-8-sig").split("\n")
    questions = [json.loads(line) for line in lines if line.strip()]
    scores = []
    with (
        tempfile.TemporaryDirectory() as cache,
        serving(binary, ["--docs", str(folder / "docs")], {"TOOLBOOTH_CACHE_DIR": cache}) as server,
    ):
        for question in questions:
            grades = question["relevant"]
            hits = server.call("docs_search", keyword=question["query"], limit=DEPTH)["hits"]
            ideal = gain(sorted(grades.values(), reverse=True)[:DEPTH])
            if ideal > 0:
                scores.append(gain(grades.get(hit["path"], 0) for hit in hits) / ideal)
    return scores


def gain(grades: Iterable[float]) -> float:
    return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades))


if __name__ == "__main__":
    sys.exit(main())
