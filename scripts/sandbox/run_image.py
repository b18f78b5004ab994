#!/usr/bin/env python3
"""Runs an unpacked image under bubblewrap: as its own user, as PID 1, on a read-only root.

Usage: run_image.py FOLDER (--healthcheck | ARGUMENT...)
FOLDER has root/, docs/ and buildah's image.json. TOOLBOOTH_* variables are passed in.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path


def main(folder: Path, arguments: list[str]) -> int:
    image = json.loads((folder / "image.json").read_text())["Docker"]["config"]
    user, group = (int(number) for number in image["User"].split(":"))
    if user == 0:
        sys.exit("the image runs as root")
    if arguments == ["--healthcheck"]:
        form, *program = image["Healthcheck"]["Test"]
        if form != "CMD":
            sys.exit("the health check needs a shell")
    else:
        program = image["Entrypoint"] + arguments
    env = dict(pair.split("=", 1) for pair in image["Env"])
    env |= {name: value for name, value in os.environ.items() if name.startswith("TOOLBOOTH_")}
    reader, writer = os.pipe()
    sandbox = ["/usr/bin/bwrap", "--unshare-pid", "--as-pid-1", "--die-with-parent", "--chdir", "/"]
    sandbox += ["--ro-bind", f"{folder}/root", "/", "--ro-bind", f"{folder}/docs", "/docs"]
    sandbox += ["--proc", "/proc", "--dev", "/dev", "--info-fd", str(writer)]
    with subprocess.Popen(
        sandbox + program, env=env, user=user, group=group, extra_groups=[], pass_fds=[writer]
    ) as process:
        os.close(writer)
        with open(reader) as info:
            inside = json.load(info)["child-pid"]
        signal.signal(signal.SIGTERM, lambda number, _: os.kill(inside, number))
        return process.wait()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
