"""Scoring a DataFrame beside the source's forest, and the live monitor's delay and memory."""

import subprocess
import time

import numpy as np
import pandas as pd

from benchmarks.inputs import AI4I, ai4i_forest
from benchmarks.measure import cost, show, timed
from benchmarks.plain_sklearn import load
from forewarn.project.simulate.column import column
from forewarn.project.simulate.milling import milling
from tests.project import Project, environment

_WARM_UP = 100  # readings, during which the process also starts


def million_rows(scratch):
    model = Project.init(scratch / "ai4i", "ai4i").run().model
    forest, table = ai4i_forest().fit(*load(AI4I)), milling(1_000_000, seed=5)
    table.to_csv(scratch / "million.csv", index=False)
    ours, _ = timed(model.score, table, repeats=3)
    plain, _ = timed(forest.predict_proba, load(scratch / "million.csv")[0], repeats=3)
    show("A million rows", {"seconds": ours, "the forest's": plain, "times faster": plain / ours})


def delays(project, feed):
    """From writing a line to reading its answer, in milliseconds."""
    header, *lines = feed.to_csv(index=False).splitlines(keepends=True)
    command, pipe, waits = ["forewarn", "watch", "-", "--json", "--fresh"], subprocess.PIPE, []
    with subprocess.Popen(
        command, cwd=project.folder, env=environment(), stdin=pipe, stdout=pipe,
        stderr=subprocess.DEVNULL, encoding="utf-8", bufsize=1,
    ) as watch:  # fmt: skip
        watch.stdin.write(header)
        for line in lines:
            start = time.perf_counter()
            watch.stdin.write(line)
            assert watch.stdout.readline()
            waits.append(1_000 * (time.perf_counter() - start))
    return {f"{share:.0%} [ms]": np.quantile(waits[_WARM_UP:], share) for share in (0.5, 0.99)}


def memory(project, feed):
    found = {}
    for rows in (100_000, 1_000_000):
        feed[:rows].to_csv(path := project / "feed.csv", index=False)
        spent = cost(project.folder, "forewarn", "watch", "-", "--json", "--fresh", stdin=path)
        found[f"MB after {rows:,}"] = spent.megabytes
    return found


def main(scratch):
    million_rows(scratch)
    project = Project.init(scratch / "turbofan", "turbofan").run()
    engines = project.table.rename(columns={"fw:unit": "unit", "fw:time": "cycle"})
    engines = engines.loc[engines["fw:in_test_file"], project.model.inputs]
    engines["unit"] = engines["unit"].str.removesuffix(" (test)")
    endless = engines.iloc[np.arange(1_000_000) // 4 % len(engines)].assign(
        unit=np.arange(1_000_000) % 4 + 1, cycle=np.arange(1_000_000) // 4 + 1
    )
    worn = engines[engines.groupby("unit")["cycle"].transform("max") > 180].sort_values("cycle")
    found = {"turbofan": delays(project, worn) | memory(project, endless)}
    project, feed = Project.init(scratch / "column", "column").run(), column(129, seed=5)
    found["column"] = delays(project, feed[:7_800]) | memory(project, feed)
    show("watch", pd.DataFrame(found))
