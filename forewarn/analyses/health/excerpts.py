"""Small excerpts of the scored rows, for the figures."""

import numpy as np
import pandas as pd

from forewarn.analyses.health.monitor import HealthMonitor
from forewarn.analyses.health.trial import Trial
from forewarn.analyses.prepared import PreparedData
from forewarn.core.arrays import Array, evenly, mean_and_scale, runs
from forewarn.dataset.dataset import TIME, UNIT, Dataset
from forewarn.scoring.scorer import EXPECTED, Scorer

_MACHINES = 6
_POINTS = 600
_SENSORS = 3


def _peaks(health: Array) -> Array:
    """At most _POINTS positions: the highest of each stretch."""
    parts = np.array_split(np.arange(len(health)), min(len(health), _POINTS))
    return np.array([part[health[part].argmax()] for part in parts])


def chart_excerpts(trial: Trial, dataset: Dataset) -> pd.DataFrame:
    """The scores of a few machines spread through the fleet; a long record keeps its peaks."""
    rows, health = np.flatnonzero(trial.judged), trial.health
    machines = [rows[run] for run in runs(trial.rows[UNIT].cat.codes.to_numpy()[rows])]
    shown = [machines[at] for at in evenly(len(machines), _MACHINES)]
    rows = np.concatenate([rows[:0], *(part[_peaks(health[part])] for part in shown)])
    return pd.DataFrame(
        {
            "machine": trial.rows[UNIT].iloc[rows].astype(str).to_numpy(),
            "time": dataset.shown_times(trial.rows[TIME].to_numpy()[rows]),
            "health": health[rows],
            "alarm": trial.on[rows],
            "failing": trial.failing[rows],
        }
    )


def expected_excerpt(trial: Trial, data: PreparedData) -> pd.DataFrame:
    """The most deviant sensors of the machine longest in alarm, beside their expected values."""
    if not (data.dataset.schema.series and trial.on.any()):
        return pd.DataFrame()
    machine = str(trial.rows[UNIT][trial.on].value_counts().idxmax())
    start = trial.rows[TIME][trial.rows[UNIT] == machine].min()
    for number in range(len(data.partitions)):
        if (data.partitions.read(number, [UNIT])[UNIT] == machine).any():
            table = data.partitions.read(number)
            return _deviant_sensors(table[table[UNIT] == machine], start, trial.monitor, data)
    return pd.DataFrame()


def _deviant_sensors(
    table: pd.DataFrame, start: float, monitor: HealthMonitor, data: PreparedData
) -> pd.DataFrame:
    readings = data.dataset.readings(table)
    scores = Scorer(data.transforms, [monitor]).score(readings, reasons=False, expected=True)
    rows = np.flatnonzero(~np.isnan(scores["health"]) & (readings.time >= start))
    read = data.transforms.validity.without_sentinels(readings.values[rows])
    expected, on = scores[EXPECTED][rows], scores["health_alarm"][rows] == 1
    usual = mean_and_scale((read - expected)[~on if (~on).any() else on])[1]
    deviance = np.nan_to_num(np.abs(read - expected)[on] / usual).mean(axis=0)
    kept = evenly(len(rows), 2 * _POINTS)
    time = data.dataset.shown_times(readings.time[rows[kept]])
    shared = {"machine": str(table[UNIT].iloc[0]), "time": time, "alarm": on[kept]}
    parts = [
        pd.DataFrame(
            shared
            | {
                "sensor": monitor.sensors[at],
                "read": read[kept, at],
                "expected": expected[kept, at],
            }
        )
        for at in np.argsort(-deviance, kind="stable")[:_SENSORS]
        if deviance[at] > deviance.max() / 3
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
