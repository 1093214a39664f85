"""Simulated inputs of any size, and what the AI4I benchmarks share."""

from typing import get_args

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.plain_sklearn import SEED, pipeline
from forewarn.core.files import write_csv
from forewarn.models.params import Candidate
from forewarn.project.simulate.fleet import fleet
from tests.project import MIRROR

AI4I = MIRROR / "ai4i/ai4i2020.csv"
WITHOUT_RULES = {"candidates": [name for name in get_args(Candidate) if name != "rules"]}


def source_forest():
    """The tuned forest of the published workflow."""
    return RandomForestClassifier(
        400,
        max_depth=15,
        min_samples_split=2,
        max_features="log2",
        class_weight="balanced",
        random_state=SEED,
        n_jobs=-1,
    )


def ai4i_forest():
    return pipeline(source_forest())


def write_fleet(folder, machines, hours=4_000, sensors=20):
    """Returns the options that `init` needs."""
    readings, log = fleet(machines, hours, sensors, seed=7)
    folder.mkdir(parents=True, exist_ok=True)
    readings.to_parquet(folder / "readings.parquet", index=False)
    write_csv(folder / "log.csv", log)
    return {"data": folder / "readings.parquet", "failures": folder / "log.csv", "horizon": "48h"}


def write_fleet_folder(folder, machines, in_a_file=125):
    """A Parquet file for each so many machines of 4,000 hours and 20 sensors; `init`'s options."""
    (folder / "readings").mkdir(parents=True)
    logs = []
    for number in range(machines // in_a_file):
        readings, log = fleet(in_a_file, 4_000, 20, seed=100 + number)
        for table in (readings, log):
            table["Pump"] = f"L{number} " + table["Pump"]
        readings.to_parquet(folder / f"readings/line {number}.parquet", index=False)
        logs.append(log)
    write_csv(folder / "log.csv", pd.concat(logs))
    return ["--data", folder / "readings", "--failures", folder / "log.csv", "--horizon", "48h"]


def write_smooth_table(path, rows, sensors, seed=0):
    """Risk rises smoothly with five of the sensors; there is no sharp limit to find."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, sensors))
    a, b, c, d, e = values.T[:5]
    odds = np.exp(-4.5 + 1.2 * a - 0.9 * b + 0.7 * c * d + 0.5 * e**2)
    table = pd.DataFrame(values.round(3)).add_prefix("s")
    write_csv(path, table.assign(failure=(rng.random(rows) < odds / (1 + odds)).astype(int)))
    return {"data": path, "target": "failure"}
