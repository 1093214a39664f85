"""Simulated fleets of 200,000 and 2 million rows, a wide table, and 20 million rows to score."""

import pandas as pd

from benchmarks.inputs import write_fleet, write_smooth_table
from benchmarks.measure import cost, show, stage_costs
from tests.project import STAGES, Project, stages_until


def growth(scratch):
    costs = {}
    for machines in (50, 500):
        options = write_fleet(scratch / f"data {machines}", machines)
        project = Project.init(scratch / f"fleet {machines}", **options)
        costs[machines] = pd.DataFrame(stage_costs(project, STAGES), ["seconds", "MB"]).T
    sizes = {"200,000 rows": costs[50], "2 million": costs[500], "times": costs[500] / costs[50]}
    show("Each stage", pd.concat(sizes, axis=1).round(1))
    return options


def cold_run(scratch, options):
    project = Project.init(scratch / "cold", **options)
    show("Cold dvc repro on 2 million rows", cost(project.folder, "dvc", "repro")._asdict())
    return project


def scoring(scratch, project, readings):
    """Ten fleets' worth, a Parquet file each."""
    (folder := scratch / "many").mkdir()
    table = pd.read_parquet(readings)
    for copy in range(10):
        table.assign(Pump=table["Pump"] + f"-{copy}").to_parquet(folder / f"{copy}.parquet")
    spent = cost(project.folder, "forewarn", "score", folder, "--out", scratch / "scores.parquet")
    show(f"Scoring {10 * len(table):,} rows", spent._asdict())


def sampling(scratch):
    """The default caps cut 2 million rows to an eighth for the fit; here they cut as much."""
    project = Project.init(scratch / "sampling", **write_fleet(scratch / "data", 25))
    found = {}
    for name, searched, fitted in [("sampled", 10_000, 10_000), ("all rows", 10**6, 10**6)]:
        project.set(compare={"max_rows": searched}, tune={"max_rows": fitted})
        found[name] = project.run(*stages_until("evaluate")).metrics("test")["average_precision"]
    show("Test average precision on 100,000 rows", found)


def wide(scratch):
    project = Project.init(scratch / "wide", **write_smooth_table(scratch / "wide.csv", 2_000, 600))
    show("2,000 rows × 600 sensors", cost(project.folder, "dvc", "repro")._asdict())


def main(scratch):
    options = growth(scratch)
    scoring(scratch, cold_run(scratch, options), options["data"])
    wide(scratch)
    sampling(scratch)
