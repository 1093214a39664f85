"""Failure risk with default params, beside plain XGBoost on the same split."""

import subprocess
import sys

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score
from xgboost import XGBClassifier

from benchmarks.detection import ceiling
from benchmarks.inputs import AI4I
from benchmarks.plain_sklearn import load
from benchmarks.scoreboard.board import Row, surveyed
from forewarn.alarms.replacement import Costs
from forewarn.analyses.risk.counting import timeline_of
from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.first_screen import verdict
from forewarn.analyses.risk.savings import MODEL, RUN_TO_FAILURE
from forewarn.analyses.risk.threshold import Operating
from forewarn.analyses.risk.training import Training
from forewarn.dataset.dataset import LABEL, LEFT, LIFE, TIME, UNIT, Dataset
from tests.project import MIRROR

STAGES = ["ingest", "split", "features", "compare", "tune", "threshold", "evaluate"]
FLEETS = MIRROR.parent / "cases/fleets.py"  # simulated fleets; skipped where they are absent
AI4I_SEEDS = range(3_001, 3_011)  # none played a part in development
WALK_SEEDS = range(101, 121)
PLAIN = "XGBoost"


def rows(scratch):
    for part in (azure, turbofans, drives, snapshots, *([fleets] if FLEETS.exists() else [])):
        yield from part(scratch)


def plain_precision(project, inputs):
    table, sides = project.table, project.sides
    train, test = (side & table[LABEL].notna().to_numpy() for side in (sides.train, sides.test))
    model = XGBClassifier(n_estimators=150, max_depth=4, learning_rate=0.08, n_jobs=1)
    inputs, label = np.asarray(inputs, float), table[LABEL].to_numpy()
    model.fit(inputs[train], label[train])
    return average_precision_score(label[test], model.predict_proba(inputs[test])[:, 1])


def azure(scratch):
    folder, readings = MIRROR / "azure", scratch / "azure.csv"
    daily = pd.read_csv(folder / "telemetry_daily.csv", parse_dates=["date"])
    daily.assign(date=daily["date"] + pd.Timedelta("1D")).to_csv(readings, index=False)
    project = surveyed(
        scratch / "azure",
        data=readings,
        failures=(folder / "PdM_failures.csv",),
        events=(folder / "PdM_errors.csv",),
        repairs=(folder / "PdM_maint.csv",),
        machines=folder / "PdM_machines.csv",
        horizon="48h",
    ).run(*STAGES)
    table, dataset = project.table, project.result("dataset", Dataset)
    now = table[[UNIT, TIME]].astype({UNIT: "str"}).reset_index().sort_values(TIME)
    inputs = table[dataset.schema.sensors].copy()
    for code, entries in dataset.records.entries.sort_values("time").groupby("code"):
        last = pd.merge_asof(
            now, entries, left_on=TIME, right_on="time", left_by=UNIT, right_by="machine"
        ).set_index("index")
        inputs[code] = last[TIME] - last["time"]
    machines = pd.get_dummies(dataset.records.machines).loc[table[UNIT].astype(str)]
    plain, found = plain_precision(project, np.hstack([inputs, machines])), project.metrics("test")
    method = f"{PLAIN} with the time since each entry"
    yield Row("Azure", False, "AP at 48 h", found["average_precision"], plain, method)
    yield Row("Azure", False, "right component, of failures caught", found["right_kind"])


def turbofans(scratch):
    for name in ("FD001", "FD002", "FD003"):
        folder = MIRROR / "cmapss"
        project = surveyed(
            scratch / f"risk {name}",
            data=folder / f"train_{name}.txt",
            test=folder / f"test_{name}.txt",
            test_remaining=folder / f"RUL_{name}.txt",
            run_to_failure=True,
            horizon="30",
        ).run(*STAGES)
        table, sensors = project.table, project.result("dataset", Dataset).schema.sensors
        values = table[sensors]
        regime = values.iloc[:, 0].round()  # the altitude, in thousands of feet
        values = values - values[project.sides.train].groupby(regime).mean().loc[regime].to_numpy()
        means = [values.groupby(table[LIFE]).ewm(span=span).mean().to_numpy() for span in (8, 40)]
        plain = plain_precision(project, np.column_stack([*means, table[TIME]]))
        found, method = project.metrics("test"), f"{PLAIN} on smoothed residuals and age"
        yield Row(name, False, "AP at 30 cycles", found["average_precision"], plain, method)
        yield Row(name, False, "failures caught with 10 cycles left", found["recall"])
        yield Row(
            name, False, "alarms that last from 10 cycles or more", lasting_share(project, 10)
        )


def lasting_share(project, lead):
    """Of test engines in alarm at their last reading: counted apart from the product's code."""
    rows = project.table[project.sides.test].dropna(subset=LABEL)
    rows = rows.assign(on=project.result("evaluation", Evaluation).scores["alarm"].to_numpy())
    leads = [
        engine[LEFT][engine["on"][::-1].cummin()[::-1] == 1].max()
        for _, engine in rows.groupby(LIFE)
        if engine[LABEL].iloc[-1] and engine["on"].iloc[-1]
    ]
    return np.mean(np.array(leads) >= lead)


def drives(scratch):
    data = MIRROR / "drives/drives.csv"
    project = surveyed(scratch / "drives", data=data, horizon="7d").run(*STAGES)
    table, dataset = project.table, project.result("dataset", Dataset)
    values = table[dataset.schema.sensors]
    daily, weekly = (values.groupby(table[LIFE]).diff(days) for days in (1, 7))
    plain, model = (
        plain_precision(project, np.hstack([values, daily, weekly])),
        project.frozen("risk"),
    )
    costs = Costs.from_params(project.result("operating", Operating).settings)

    def cost_of_a_rise(counter, side):
        known = side & table[LABEL].notna()
        timeline = timeline_of(table[known], dataset, model.policy, model.min_lead)
        counts = timeline.outcomes((daily[counter][known] > 0).to_numpy()).counts
        return float(costs.total(counts.caught, counts.missed, counts.false_alarms))

    sides, test = project.sides, project.result("evaluation", Evaluation)
    best = min(values, key=lambda counter: cost_of_a_rise(counter, sides.train))
    rule = cost_of_a_rise(best, sides.test) + test.unseen * costs.missed
    precision, cost = test.metrics["average_precision"], test.savings.cost_of(MODEL)
    yield Row("Drives", True, "AP at 7 days", precision, plain, f"{PLAIN} on increments")
    yield Row("Drives", True, "cost", cost, rule, f"{best} rose")
    yield Row("Drives", True, "cost", cost, test.savings.cost_of(RUN_TO_FAILURE), "no alarm")


def snapshots(scratch):
    project, (inputs, label) = surveyed(scratch / "ai4i data", data=AI4I).run("ingest"), load(AI4I)
    found = []
    for seed in AI4I_SEEDS:
        test = project.set(split={"seed": seed}).run(*STAGES[1:]).sides.test
        best = average_precision_score(label[test], ceiling(inputs[test]))
        plain = plain_precision(
            project, project.table[project.result("dataset", Dataset).schema.sensors]
        )
        found.append((project.metrics("test")["average_precision"], plain, best))
    ours, plain, best = np.mean(found, axis=0)
    name = "AI4I, no formula given"
    yield Row(name, False, "AP, mean of ten splits", ours, plain, PLAIN)
    yield Row(name, False, "AP, mean of ten splits", ours, best, "the generator's own rules")
    kept, table = 0, pd.read_csv(AI4I).iloc[:, 2:9]
    for seed in range(5):
        table["Machine failure"] = np.random.default_rng(seed).permutation(label)
        table.to_csv(shuffled := scratch / f"shuffled {seed}.csv", index=False)
        project = surveyed(scratch / f"shuffled {seed}", data=shuffled).run(*STAGES[:3])
        kept += len(project.result("training", Training).features.combinations)
    yield Row("AI4I, labels shuffled", False, "combinations kept in five tables", kept)


def fleet(scratch, case, seed=0):
    folder = scratch / f"{case} {seed}"
    subprocess.run([sys.executable, FLEETS, case, folder, str(seed)], check=True)
    options = {"data": folder / "readings.csv", "failures": (folder / "log.csv",)}
    return surveyed(folder / "project", horizon="48h", **options).run(*STAGES)


def fleets(scratch):
    for case in ("noise", "age", "site-trips", "rates", "gaps"):
        project, said = fleet(scratch, case), "no model: too few separate events"
        if project.metrics("test"):
            test = project.result("evaluation", Evaluation)
            said = (
                f"{verdict(test)}; {test.counts.caught} of {test.counts.failures} caught, "
                f"{test.unseen} unseen, {test.counts.false_alarms} false alarms"
            )
            said += "" if project.frozen("risk").uses_sensors else "; by age alone"
        yield Row(f"Fleet: {case}", False, "verdict", said)
    tests = (fleet(scratch, "walk", seed).result("evaluation", Evaluation) for seed in WALK_SEEDS)
    claims = sum(test.beats_baseline or test.savings.saving.value > 0 for test in tests)
    yield Row("Fleet: walk", False, "skill or a saving claimed, in 20 seeds", claims)
