"""The early warning on real and simulated upsets, beside a level alarm.

The trend's constants were chosen on simulations like tests/upsets.py, with other seeds. The real
climb, the spikes, the slow climb and the simulated columns were in view during development.
"""

import numpy as np
import pandas as pd

from benchmarks.scoreboard.board import PLANTS, Row, surveyed
from forewarn.analyses import analyses
from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.core import archive, outputs
from forewarn.core.files import write_csv
from forewarn.project.simulate.column import LIMIT, column
from tests import upsets
from tests.project import MIRROR

STAGES = ("ingest", "split", "features", "forecast")
LEVEL_ALARM = "level alarm"
COLUMN_SEEDS = (0, 101, 102)


def _trained(folder, table, **options):
    write_csv(data := folder / "readings.csv", table)
    return surveyed(folder / "project", data=data, **options).run(*STAGES)


def _deployed(project):
    """The bundle, with the other analyses left empty as a skipped stage leaves them."""
    for name in analyses().keys() - {"forecast"}:
        archive.save_skipped(project / outputs.frozen_model(name), "it is not measured here.")
    return project.run("bundle").model


def _beside_level_alarm(name, project, real=False):
    study = project.result("forecast", ForecastStudy)
    ours, level = (row for _, row in study.warnings.iterrows())
    metrics = {
        "caught": f"upsets caught, of {len(study.events)}",
        "false warnings": "false warnings",
        "median lead": "median lead",
    }
    for key, metric in metrics.items():
        yield Row(name, real, metric, ours[key], level[key], LEVEL_ALARM)


def _lead(scores, readings, limit):
    """The readings for which the warning has stood when the limit is first passed."""
    before = scores["warning"].to_numpy(float, na_value=0)[: np.argmax(readings >= limit)]
    return int(np.argmin(np.append(before[::-1], 0)))


def _real_column(scratch):
    folder = MIRROR / "distillation"
    project = surveyed(scratch, data=folder / "normal", signal="PDI701", limit=10)
    model, name = _deployed(project.run(*STAGES)), "Distillation column"
    yield Row(name, True, "false warnings", project.metrics("forecast")["false_warnings"])
    climb = pd.read_csv(folder / "upset/climb.csv")
    yield Row(name, True, "lead on the climb [s]", _lead(model.score(climb), climb["PDI701"], 10))
    for spike in ("spike_long", "spike_short"):
        readings = pd.read_csv(folder / f"upset/{spike}.csv")
        warned = np.flatnonzero(model.score(readings)["warning"] == 1)[-1]
        past = np.flatnonzero(readings["PDI701"] >= 10)[-1]
        yield Row(name, True, f"warning stays after {spike} [s]", warned - past)


def _not_developed_on(scratch):
    """Public degradation data, with a limit that most machines pass shortly before they fail."""
    engines = pd.read_csv(MIRROR / "cmapss/train_FD003.txt", sep=r"\s+", header=None)
    engines = engines[[0, 1, 8]].set_axis(["Unit", "Cycle", "T50"], axis=1)
    project = _trained(scratch / "engines", engines, signal="T50", limit=1_425)
    yield from _beside_level_alarm("C-MAPSS FD003, T50 to 1,425", project)
    bearings = pd.read_csv(MIRROR / "bearings_femto/features.csv")[["bearing", "time_s", "h_rms"]]
    options = {"unit": "bearing", "time": "time_s", "signal": "h_rms", "limit": 1.5}
    project = _trained(scratch / "bearings", bearings, **options)
    yield from _beside_level_alarm("FEMTO bearings, RMS to 1.5 g", project, real=True)


def _slow_climb(scratch):
    signal, name = "Pressure drop", "Slow climb"
    project = surveyed(scratch, data=PLANTS / "slow_climb_train", signal=signal, limit=10)
    readings = pd.read_csv(PLANTS / "slow_climb_later.csv")
    scores = _deployed(project.run(*STAGES)).score(readings)
    yield Row(name, False, "warned rows before the ramp", scores["warning"][:400].sum())
    yield Row(name, False, "lead", _lead(scores, readings[signal], 10))
    crossing = np.argmax(readings[signal] >= 10)
    times = scores["time_to_limit"].to_numpy(float)[550:crossing]
    errors = np.abs(times - np.arange(len(times), 0, -1))
    yield Row(name, False, "time to limit from row 550: mean error", errors.mean())
    yield Row(name, False, "time to limit: largest step", np.abs(np.diff(times)).max())


def _never_seen(scratch):
    """Trained on calm runs alone, and then shown floods and harmless climbs."""
    options = {"signal": upsets.SIGNAL, "limit": upsets.LIMIT}
    model = _deployed(_trained(scratch, upsets.runs(upsets.calm, 6), **options))
    floods, plateaus = (
        [run for _, run in upsets.runs(kind, 40, seed=1).groupby("Run")]
        for kind in (upsets.flood, upsets.plateau)
    )
    leads = np.array([_lead(model.score(run), run[upsets.SIGNAL], upsets.LIMIT) for run in floods])
    name = "Noisy floods, none in training"
    yield Row(name, False, "warned 20 readings ahead, of 40", (leads >= 20).sum())
    yield Row(name, False, "median lead", np.median(leads))
    warned = sum((model.score(run)["warning"] == 1).any() for run in plateaus)
    yield Row(name, False, "harmless climbs warned of, of 40", warned)


def rows(scratch):
    """Leads are in the unit of each set's time."""
    yield from _real_column(scratch / "real")
    yield from _not_developed_on(scratch)
    if PLANTS.is_dir():
        yield from _slow_climb(scratch / "slow")
    yield from _never_seen(scratch / "calm")
    for seed in COLUMN_SEEDS:
        options = {"signal": "Pressure drop [Pa]", "limit": LIMIT}
        project = _trained(scratch / f"column {seed}", column(seed=seed), **options)
        yield from _beside_level_alarm(f"Column, seed {seed}", project)
    for name, kind in upsets.KINDS.items():
        options = {"signal": upsets.SIGNAL, "limit": upsets.LIMIT}
        project = _trained(scratch / name, upsets.runs(kind, 60, seed=2), **options)
        yield from _beside_level_alarm(name, project)
