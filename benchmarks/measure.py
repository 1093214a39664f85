"""Timing commands and calls, and printing what was found."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

import pandas as pd

from tests.project import environment

# A child's peak memory starts at its parent's, so a small process stands in between.
_METER = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(folder, *command, stdin=None, **env) -> Cost:
    """Wall time, and the peak memory of the largest process."""
    start = time.perf_counter()
    with (stdin or folder.joinpath(os.devnull)).open("rb") as feed:
        done = subprocess.run(
            [sys.executable, "-c", _METER, *map(str, command)],
            cwd=folder,
            env=environment(**env),
            stdin=feed,
            capture_output=True,
            encoding="utf-8",
        )
    if done.returncode:
        sys.exit(done.stderr)
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(time.perf_counter() - start, int(done.stdout) / per_megabyte)


def stage_costs(project, stages, **env):
    return {name: cost(project.folder, "python", "-m", f"stages.{name}", **env) for name in stages}


def timed(function, *arguments, repeats=1):
    """The fastest of so many calls, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def show(title, found):
    table = found if isinstance(found, pd.DataFrame) else pd.Series(found, dtype=object)
    print(f"\n{title}\n{table.to_string(float_format='{:.6g}'.format)}", flush=True)
