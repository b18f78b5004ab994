#!/usr/bin/env python3
"""Puts a release build through overload and failure, on loopback. It needs Linux.

The soak needs PostgreSQL: scripts/with-postgres.sh scripts/test_faults.py
"""

import argparse
import os
import resource
import tempfile
from pathlib import Path

from faults import crashes, floods, oversize, soak
from faults.support import Rig
from harness import RELEASE_BINARY

FAULTS = {
    "stalls": floods.stalls,
    "overload": floods.overload,
    "oversize": oversize.oversize,
    "kill-indexing": crashes.kill_while_indexing,
    "kill-writing": crashes.kill_while_writing,
    "full-disk": crashes.full_disk,
    "soak": soak.soak,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help=", ".join(FAULTS))
    parser.add_argument("--soak-seconds", type=int, default=600)
    options = parser.parse_args()
    if unknown := set(options.names) - set(FAULTS):
        parser.error(f"unknown: {', '.join(unknown)}")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    binary = Path(os.environ.get("TOOLBOOTH_BINARY", RELEASE_BINARY))
    for name in options.names or FAULTS:
        with tempfile.TemporaryDirectory() as folder:
            figures = FAULTS[name](Rig(binary, Path(folder), options.soak_seconds))
            print(f"ok {name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
