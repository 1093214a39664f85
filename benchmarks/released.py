"""A cold pipeline and `score`, beside the first release. It needs this repository's history."""

import shutil
import subprocess

import pandas as pd

from benchmarks.inputs import write_fleet
from benchmarks.measure import cost, show
from tests.project import MIRROR, ROOT, Project

RELEASE = "502e487"
FD002 = [
    *("--data", MIRROR / "cmapss/train_FD002.txt", "--test", MIRROR / "cmapss/test_FD002.txt"),
    *("--test-remaining", MIRROR / "cmapss/RUL_FD002.txt", "--run-to-failure", "--horizon", "30"),
    *("--unit", "column 1", "--time", "column 2"),
]


def released_code(scratch):
    archive = scratch / "release.tar"
    subprocess.run(["git", "archive", f"--output={archive}", RELEASE], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, scratch / "release", filter="data")
    return scratch / "release"


def cold_run(folder, options, code):
    Project(folder.parent).call("forewarn", "init", folder, *options, PYTHONPATH=str(code))
    return cost(folder, "dvc", "repro", PYTHONPATH=str(code)).seconds


def scoring(scratch, versions):
    """The release's bundle of a simulated fleet with 20 sensors, on 2 million rows of Parquet."""
    options = write_fleet(scratch / "small", machines=10, hours=3_000)
    flags = ["--data", options["data"], "--failures", scratch / "small/log.csv", "--horizon", "48h"]
    cold_run(project := scratch / "trained", flags, versions["release"])
    command = ["forewarn", "score", write_fleet(scratch / "large", 500)["data"], "--out"]
    return {
        name: cost(project, *command, f"{name}.parquet", PYTHONPATH=str(code)).seconds
        for name, code in versions.items()
    }


def main(scratch):
    versions, seconds = {"release": released_code(scratch), "now": ROOT}, {}
    for data, options in {"fleet": ["--example", "fleet"], "FD002": FD002}.items():
        seconds[f"cold dvc repro, {data}"] = {
            name: cold_run(scratch / f"{data} {name}", options, code)
            for name, code in versions.items()
        }
    seconds["score, 2 million rows"] = scoring(scratch, versions)
    table = pd.DataFrame(seconds).T
    show("Seconds", table.assign(**{"times faster": table["release"] / table["now"]}).round(1))
