"""The health monitor on every set, beside whichever of five textbook monitors does best there."""

import numpy as np
import pandas as pd

from benchmarks.scoreboard import plain_monitors
from benchmarks.scoreboard.board import PLANTS, Row, surveyed
from forewarn.analyses.health.bands import Bands
from forewarn.analyses.health.params import Health
from forewarn.bundle.pack import pack
from forewarn.core.arrays import evenly
from forewarn.core.files import write_csv
from forewarn.dataset.dataset import LIFE
from forewarn.project.params_file import load_params
from forewarn.service.api import Model
from tests.project import MIRROR

STAGES = ["ingest", "split", "features", "health"]
PLANT_NAMES = ["sentinel", "counters", "season", "first_leak"]

_PLAIN_ROWS = 10_000  # the nearest-neighbour monitor is slow on more
_SKAB_TRAINING_ROWS = 400
_TEP_ONSET = 160
_IMS_TRAINING_ROWS = 400
_IMS_STOPPED_ROWS = 2
_PLANT_ONSET = 500


def deployed_model(project):
    """Fits the health monitor, and bundles it alone."""
    monitor, params = project.run(*STAGES).frozen("health"), load_params(project / "params.yaml")
    return Model(pack(project.data, params, {"health": monitor}))


def deployed(project):
    """A function from one machine's readings to levels: the alarm is on from 1."""
    model, monitor = deployed_model(project), project.frozen("health")
    return lambda readings: _levels(model.score(readings), monitor, np.zeros(len(readings)))


def _levels(scores, monitor, life):
    sustained = monitor.policy.sustained_by_life(scores["health"].to_numpy(float), life)
    on = scores["health_alarm"].to_numpy(float, na_value=0) == 1
    return np.where(on, np.fmax(sustained, 1), np.nan_to_num(sustained).clip(0, 0.999))


def plain(normal):
    """By name, each a function from rows to multiples of its limit."""
    normal = np.asarray(normal, float)[evenly(len(normal), _PLAIN_ROWS)]
    return {
        m.__name__.replace("_", " "): plain_monitors.fit(m, normal) for m in plain_monitors.MONITORS
    }


def detection(on, failing, healthy):
    return on[failing].mean()


def f1(on, failing, healthy):
    return 2 * on[failing].sum() / (failing.sum() + on[failing].sum() + on[healthy].sum())


def compared(
    name,
    real,
    ours,
    theirs,
    failing,
    healthy,
    metric=("detection", detection),
    published=(None, None),
):
    """The metric and false alarms at each one's own limit; then with theirs moved to our rate."""
    label, measure = metric
    false = (ours[healthy] >= 1).mean()
    found = measure(ours >= 1, failing, healthy)
    as_quiet = {
        method: measure(
            levels > np.quantile(levels[healthy], 1 - false, method="lower"), failing, healthy
        )
        for method, levels in theirs.items()
    }
    best = max(as_quiet, key=as_quiet.get)
    on = theirs[best] > 1
    yield Row(name, real, label, found, measure(on, failing, healthy), best, published[0])
    yield Row(name, real, "false alarms", false, on[healthy].mean(), best, published[1])
    yield Row(name, real, f"{label} at our false alarms", found, as_quiet[best], best)


def held_out(name, real, project, regime=None, metric=("detection", detection)):
    """On a labelled project's own hold-out. The plain monitors are scaled within each `regime`."""
    data, table, sides = project.run(*STAGES).data, project.table, project.sides
    monitor, bands = (
        project.frozen("health"),
        Bands.from_training_rows(table[sides.train], data.dataset, Health()),
    )
    band, values = bands.of_rows(table), table[data.dataset.schema.sensors].astype(float)
    normal = sides.train & (band == bands.healthy)
    if regime:
        group = table[regime].round()
        by_regime = values.where(pd.Series(normal, table.index), axis=0).groupby(group)
        values = (values - by_regime.transform("mean")) / by_regime.transform("std").where(
            lambda std: std > 1e-9, 1
        )
    values = values.fillna(values[normal].median()).to_numpy()
    rows, scores = data.score([monitor])
    judged, test = scores["health"].notna().to_numpy(), band[sides.test]
    theirs = {method: score(values[sides.test]) for method, score in plain(values[normal]).items()}
    ours = _levels(scores, monitor, rows[LIFE].to_numpy())
    yield from compared(
        name, real, ours, theirs, test == 0, judged & (test == bands.healthy), metric
    )


def cmapss(scratch):
    for number in (1, 2, 3):
        options = {"unit": "column 1", "time": "column 2", "run_to_failure": True, "horizon": "30"}
        project = surveyed(
            scratch / f"fd{number}", data=MIRROR / f"cmapss/train_FD00{number}.txt", **options
        )
        yield from held_out(f"C-MAPSS FD00{number}", False, project, regime="column 3")


def tennessee_eastman(scratch):
    ours = deployed(surveyed(scratch, data=MIRROR / "tep/normal.csv"))
    runs = [pd.read_csv(MIRROR / f"tep/test/d{fault:02}.csv") for fault in range(22)]
    every = pd.concat(runs, keys=range(len(runs))).drop(columns="time")
    fault, row = (every.index.get_level_values(level) for level in (0, 1))
    normal = pd.read_csv(MIRROR / "tep/normal.csv").drop(columns="time")
    theirs = {method: score(every.to_numpy()) for method, score in plain(normal).items()}
    levels, failing = np.concatenate(list(map(ours, runs))), (fault > 0) & (row >= _TEP_ONSET)
    yield from compared(
        "Tennessee Eastman", False, levels, theirs, failing, fault == 0, published=(0.835, 0.01)
    )


def water(scratch):
    normal = pd.read_csv(MIRROR / "water/normal.csv").drop(columns="ATT_FLAG")
    write_csv(scratch / "normal.csv", normal)
    ours = deployed(surveyed(scratch / "project", data=scratch / "normal.csv"))
    later = pd.read_csv(MIRROR / "water/later.csv", skipinitialspace=True)[normal.columns]
    times = pd.to_datetime(later["DATETIME"], format="%d/%m/%y %H")
    incidents = pd.read_csv(MIRROR / "water/incidents.csv", parse_dates=["start", "end"])
    during = np.any([times.between(row.start, row.end) for row in incidents.itertuples()], axis=0)
    monitors = plain(normal.iloc[:, 1:].round(2))  # as the later file is rounded
    theirs = {method: score(later.iloc[:, 1:].to_numpy()) for method, score in monitors.items()}
    metric = "score S", lambda on, *_: plain_monitors.water_score(on, times, incidents)
    yield from compared("Water network", False, ours(later), theirs, during, ~during, metric)


def skab_protocol(scratch):
    """Each experiment's first rows train, with no label, and the rest test."""
    tables = {
        f"{file.parent.name}-{file.stem}": pd.read_csv(file, sep=";")
        for file in sorted((MIRROR / "skab").glob("*/*.csv"))
    }
    for name, table in tables.items():
        write_csv(scratch / f"first/{name}.csv", table.iloc[:_SKAB_TRAINING_ROWS, :-2])
    score = deployed(surveyed(scratch / "project", data=scratch / "first"))
    parts = []
    for name, table in tables.items():
        values = table.iloc[:, 1:-2].to_numpy()
        levels = {
            method: score(values) for method, score in plain(values[:_SKAB_TRAINING_ROWS]).items()
        }
        part = pd.DataFrame(levels).assign(
            ours=score(table.assign(file=name)), anomaly=table["anomaly"]
        )
        parts.append(part[_SKAB_TRAINING_ROWS:])
    theirs = {name: column.to_numpy() for name, column in pd.concat(parts).items()}
    ours, failing = theirs.pop("ours"), theirs.pop("anomaly") == 1
    yield from compared(
        "SKAB, its protocol", True, ours, theirs, failing, ~failing, ("F1", f1), (0.78, 0.136)
    )


def skab_labelled(scratch):
    project = surveyed(scratch, data=MIRROR / "skab", target="anomaly")
    yield from held_out("SKAB, unseen experiments", True, project, metric=("F1", f1))


def ims_bearings(scratch):
    """No onset is known, so each is asked when its alarm came on for good, and how often before.

    Earlier is better only in run 2, where the damage is plain from the readings. The levels of
    run 3 drift for thousands of rows before any damage shows.
    """
    for run in (1, 2, 3):
        table = pd.read_csv(MIRROR / f"bearings_ims/run{run}.csv", index_col=0)[:-_IMS_STOPPED_ROWS]
        table["Datetime"] = pd.to_datetime(table["Datetime"], format="%Y.%m.%d.%H.%M.%S")
        write_csv(first := scratch / f"run{run}.csv", table[:_IMS_TRAINING_ROWS])
        scores = deployed_model(surveyed(scratch / f"run{run}", data=first)).score(table)
        ours = scores["health_alarm"].ffill().to_numpy(float, na_value=0) == 1  # across restarts
        values = table.iloc[:, 1:].to_numpy()
        theirs = {
            method: score(values) > 1
            for method, score in plain(values[:_IMS_TRAINING_ROWS]).items()
        }
        best = min(theirs, key=lambda method: _lasting_from(theirs[method]))
        name, onsets = (
            f"IMS bearings, run {run}",
            [_lasting_from(on) for on in (ours, theirs[best])],
        )
        yield Row(name, True, f"lasting alarm from row, of {len(table)}", *onsets, best)
        before = slice(_IMS_TRAINING_ROWS, max(min(onsets), _IMS_TRAINING_ROWS + 1))
        yield Row(
            name,
            True,
            "share in alarm before that",
            ours[before].mean(),
            theirs[best][before].mean(),
            best,
        )


def _lasting_from(on):
    return int(np.flatnonzero(~on).max(initial=-1)) + 1


def femto_bearings(scratch):
    options = {"unit": "bearing", "time": "time_s", "run_to_failure": True, "horizon": "600"}
    project = surveyed(scratch, data=MIRROR / "bearings_femto/features.csv", **options)
    yield from held_out("FEMTO bearings", True, project, regime="condition")


def distillation(scratch):
    """The last four normal runs are held out. An upset is twice any normal pressure drop."""
    normal, upsets = (
        [pd.read_csv(file) for file in sorted((MIRROR / "distillation" / kind).iterdir())]
        for kind in ("normal", "upset")
    )
    for number, run in enumerate(normal[:-4]):
        write_csv(scratch / f"normal/{number}.csv", run)
    score, runs = (
        deployed(surveyed(scratch / "project", data=scratch / "normal")),
        normal[-4:] + upsets,
    )
    ours, later = np.concatenate([score(run.assign(file="new")) for run in runs]), pd.concat(runs)
    theirs = {
        method: score(later.to_numpy(float))
        for method, score in plain(pd.concat(normal[:-4])).items()
    }
    healthy = np.arange(len(later)) < sum(map(len, normal[-4:]))
    failing = later["PDI701"].to_numpy() > 2 * pd.concat(normal)["PDI701"].max()
    yield from compared("Distillation column", True, ours, theirs, failing, healthy)


def azure(scratch):
    table = pd.read_csv(MIRROR / "azure/telemetry_daily.csv", parse_dates=["date"])
    table["date"] += pd.Timedelta(days=1)  # a day's means are known when it ends
    write_csv(scratch / "telemetry.csv", table)
    options = {"failures": (MIRROR / "azure/PdM_failures.csv",), "horizon": "2d"}
    yield from held_out(
        "Azure", False, surveyed(scratch / "project", data=scratch / "telemetry.csv", **options)
    )


def drives(scratch):
    project = surveyed(scratch, data=MIRROR / "drives/drives.csv", target="failure", horizon="7d")
    yield from held_out("Disk drives", True, project)


def ai4i(scratch):
    yield from held_out("AI4I", False, surveyed(scratch, data=MIRROR / "ai4i/ai4i2020.csv"))


def plants(scratch):
    for name in PLANT_NAMES if PLANTS.is_dir() else []:
        train, later = PLANTS / f"{name}_train.csv", pd.read_csv(PLANTS / f"{name}_later.csv")
        ours, failing = (
            deployed(surveyed(scratch / name, data=train))(later),
            later.index >= _PLANT_ONSET,
        )
        monitors = plain(pd.read_csv(train).iloc[:, 1:])
        theirs = {method: score(later.iloc[:, 1:].to_numpy()) for method, score in monitors.items()}
        yield from compared(f"Small plant: {name}", False, ours, theirs, failing, ~failing)


SETS = [
    cmapss, tennessee_eastman, water, skab_protocol, skab_labelled, ims_bearings, femto_bearings,
    distillation, azure, drives, ai4i, plants,
]  # fmt: skip


def rows(scratch):
    for measure in SETS:
        yield from measure(scratch / measure.__name__)
