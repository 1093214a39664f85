"""Simulated fleets of 5 and 50 million rows of 20 sensors. It needs 45 GB of free disk."""

import shutil

import pandas as pd

from benchmarks.inputs import write_fleet_folder
from benchmarks.measure import cost, show, stage_costs
from tests.project import STAGES, Project

MACHINES = {"5 million rows": 1_250, "50 million": 12_500}


def costs_of(scratch, machines):
    options = write_fleet_folder(scratch / "export", machines)
    costs = {"init": cost(scratch, "forewarn", "init", "project", *options)}
    shutil.rmtree(scratch / "export")
    project = Project(scratch / "project")
    costs |= stage_costs(project, STAGES)
    costs["DVC's cache"] = cost(project.folder, "dvc", "commit", "--force")
    show(f"{machines:,} machines", project.metrics("test") | project.metrics("health"))
    shutil.rmtree(project.folder)
    table = pd.DataFrame(costs, ["seconds", "MB"]).T
    table.loc["all"] = table["seconds"].sum(), table["MB"].max()
    return table


def main(scratch):
    tables = {size: costs_of(scratch, machines) for size, machines in MACHINES.items()}
    small, large = tables.values()
    show("Each stage", pd.concat(tables | {"times": large / small}, axis=1).round(1))
