"""Every stage and interface on a small, a tall and a wide simulated input."""

import pandas as pd

from benchmarks.inputs import write_fleet, write_smooth_table
from benchmarks.measure import cost, show, stage_costs, timed
from forewarn.core.files import write_csv
from forewarn.project.simulate.milling import milling
from tests.project import STAGES, Project

_WATCHED = 2_000
_STEPPED = 200


def seconds(folder, options):
    flags = [part for key, value in options.items() for part in (f"--{key}", value)]
    costs = {"init": cost(folder.parent, "forewarn", "init", folder, *flags)}
    project, data = Project(folder), options["data"]
    costs |= stage_costs(project, STAGES)
    table = pd.read_csv(data) if data.suffix == ".csv" else pd.read_parquet(data)
    table[:_WATCHED].to_csv(feed := folder / "feed.csv", index=False)
    costs["score"] = cost(folder, "forewarn", "score", data, "--out", "scores.parquet")
    costs[f"watch, {_WATCHED} lines"] = cost(folder, "forewarn", "watch", "-", "--json", stdin=feed)
    costs["--help"] = cost(folder, "forewarn", "--help")
    monitor, readings = project.model.monitor(), table[:_STEPPED].to_dict("records")
    return {name: own.seconds for name, own in costs.items()} | {
        "Model.score": timed(project.model.score, table)[0],
        f"Monitor.step, {_STEPPED} times": timed(lambda: list(map(monitor.step, readings)))[0],
    }


def main(scratch):
    write_csv(scratch / "small.csv", milling(2_000, seed=3))
    inputs = {
        "2,000 × 6": {"data": scratch / "small.csv"},
        "400,000 × 20": write_fleet(scratch / "tall", 100),
        "9,000 × 600, histories": write_fleet(scratch / "wide", 6, 1_500, 600),
        "2,000 × 600": write_smooth_table(scratch / "wide.csv", 2_000, 600),
    }
    found = {name: seconds(scratch / name, options) for name, options in inputs.items()}
    show("Seconds", pd.DataFrame(found).round(2))
