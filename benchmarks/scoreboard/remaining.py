"""Remaining life on the public sets and on simulated fleets, beside an estimate from age alone."""

import shutil

import numpy as np
import pandas as pd

from benchmarks.scoreboard.board import Row, surveyed
from forewarn.analyses.remaining.results import RemainingStudy
from forewarn.core.files import write_csv
from forewarn.dataset.dataset import LIFE, Dataset
from forewarn.project.params_file import read_yaml
from forewarn.project.simulate.fleet import fleet
from tests.lives import STAGES, censored_fleet, with_remaining_alone
from tests.project import MIRROR, ROOT, Project

SENSORS = ["vibration", "flow", "current", "noise"]
AGE = "age alone"
CAP = 125  # the convention of the published figures
PUBLISHED = {"FD001": 10.61, "FD002": 11.58, "FD003": 10.71}


def rows(scratch):
    """Default params throughout, but for the cap where a row says so."""
    yield from turbofans(scratch)
    yield from censoring(scratch / "censored")
    yield from bearings(scratch / "bearings")
    yield from plans(scratch / "plans")


def studied(project):
    return project.run(*STAGES).result("remaining", RemainingStudy)


def turbofans(scratch):
    header = read_yaml(ROOT / "examples/turbofan/params.yaml")["read"]["header"]
    capped = []
    for name, published in PUBLISHED.items():
        files = {part: scratch / f"{name}_{part}.csv" for part in ("train", "test")}
        for part, path in files.items():
            source = MIRROR / f"cmapss/{part}_{name}.txt"
            write_csv(path, pd.read_csv(source, sep=r"\s+", names=header))
        options = {"data": files["train"], "unit": "unit", "time": "cycle", "run_to_failure": True}
        truth = MIRROR / f"cmapss/RUL_{name}.txt"
        project = surveyed(scratch / name, **options, test=files["test"], test_remaining=truth)
        whole = (study := studied(project)).metrics
        project.set(remaining={"cap": CAP}).run("remaining")
        last = project.metrics("remaining")
        capped.append([last["rmse_last"], last["age_rmse_last"], published])
        label = "RMSE at the last row"
        yield Row(name, False, f"{label}, capped", *capped[-1][:2], AGE, published)
        yield Row(name, False, label, whole["rmse_last"], whole["age_rmse_last"], AGE)
        yield Row(name, False, "coverage, test file", whole["coverage"], whole["age_coverage"], AGE)
        yield Row(name, False, "width, test file", whole["width"], whole["age_width"], AGE)
        # The test file holds little late life, so whole training lives are cross-validated too.
        for lives, stages in study.stages.groupby("lives"):
            ours, by_age = (_listed(stages[column]) for column in ("coverage", "coverage by age"))
            yield Row(name, False, f"coverage early, middle, late; {lives}", ours, by_age, AGE)
    ours, by_age, published = np.mean(capped, axis=0)
    yield Row("FD001 to FD003", False, "mean RMSE, capped", ours, by_age, AGE, published)


def _listed(shares):
    return ", ".join(f"{share:.2f}" for share in shares)


def censoring(scratch):
    """The bias on a second, new fleet, where the true life left of every reading is known."""
    readings, log, _ = censored_fleet()
    later, later_log, truth = censored_fleet(machines=200, seed=1)
    later["machine"], later_log["machine"] = (
        "new " + later["machine"],
        "new " + later_log["machine"],
    )
    kept = Project.bare(scratch / "kept", readings, failures=log).run("ingest")
    lives = kept.result("dataset", Dataset).lives
    table = kept.table
    failed = table[~lives["censored"].to_numpy()[table[LIFE]]]
    # Each failed life as a run to failure of its own is what dropping the others comes to.
    runs = failed[SENSORS].assign(run=failed[LIFE], hour=failed.groupby(LIFE).cumcount())
    dropped = Project.bare(scratch / "dropped", runs, run_to_failure=True, unit="run", time="hour")
    life = (later["time"].diff() != pd.Timedelta("1h")).cumsum()
    as_runs = later[SENSORS].assign(
        run="new " + life.astype(str), hour=life.groupby(life).cumcount()
    )
    estimates = (
        with_remaining_alone(kept).model.score(later, later_log)["remaining"],
        with_remaining_alone(dropped).model.score(as_runs)["remaining"],
    )
    ours, naive = (float(estimate.mean() / truth.mean() - 1) for estimate in estimates)
    name = f"fleet with {lives['censored'].mean():.0%} of lives censored"
    yield Row(name, False, "bias, as a share of the truth", ours, naive, "censored lives dropped")


def bearings(scratch):
    """Each bearing in turn is the test file."""
    table = pd.read_csv(MIRROR / "bearings_femto/features.csv")
    studies = []
    for name in table["bearing"].unique():
        write_csv(train := scratch / "train.csv", table[table["bearing"] != name])
        write_csv(test := scratch / "test.csv", table[table["bearing"] == name])
        write_csv(truth := scratch / "truth.csv", pd.DataFrame({"left": [0]}))
        options = {"unit": "bearing", "time": "time_s", "run_to_failure": True}
        project = surveyed(scratch / name, data=train, test=test, test_remaining=truth, **options)
        studies.append(studied(project))
        shutil.rmtree(project.folder)
    metrics = pd.DataFrame([study.metrics for study in studies])
    sizes = [len(study.readings) for study in studies]
    pooled = metrics.mul(sizes, axis=0).sum() / sum(sizes)
    for label, figures in (("all readings", pooled), ("mean of bearings", metrics.mean())):
        yield Row("FEMTO", True, f"coverage, {label}", *figures[["coverage", "age_coverage"]], AGE)
    for figure, label in (("rmse", "RMSE"), ("width", "width")):
        pair = metrics[[figure, f"age_{figure}"]].mean().round()
        yield Row("FEMTO", True, f"{label} in s, mean of bearings", *pair, AGE)
    chosen = sum(study.basis == "sensors" for study in studies)
    yield Row("FEMTO", True, "fits in which the sensors beat age", f"{chosen} of {len(studies)}")


def plans(scratch):
    """Seed 0 is the `fleet` example."""
    savings = []
    for seed in range(5):
        readings, log = fleet(seed=seed)
        project = Project.bare(scratch / str(seed), readings, failures=log, horizon="48h")
        rates = studied(project).backtest.policies.set_index("policy")["cost_rate"] * 86_400
        ours, interval = rates["follow the plan"], rates["replace at a fixed interval"]
        savings.append(1 - ours / interval)
        if seed == 0:
            yield Row("fleet", False, "cost per machine-day", ours, interval, "best fixed interval")
    yield Row("fleet, 5 seeds", False, "saving on the best fixed interval", _listed(savings))
