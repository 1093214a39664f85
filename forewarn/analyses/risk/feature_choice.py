"""Which inputs the risk model gets, decided on the training rows alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.analyses.risk.features import Features
from forewarn.analyses.risk.history import Counter, Scale
from forewarn.analyses.risk.record_features import RecordFeatures
from forewarn.core import params
from forewarn.core.arrays import Array, at_random, mean_and_scale, varying
from forewarn.core.clock import Clock
from forewarn.dataset.dataset import LIFE, Dataset
from forewarn.features.lives import LEAST_LIVES
from forewarn.features.transforms import Transforms

_HORIZON_SCALES = (1 / 8, 1 / 2, 2)
_LEAST_SCALE_RATIO = 2.5  # means that are closer in length say the same
_LEAST_WARM_UP = 3  # readings
_LEAST_RISES = 10
_MOST_FALLS = 0.25  # for each rise of a counter: resets, and counts that are taken back
_CORRECTED_ROWS = 5_000
_LEAST_CORRECTION = 0.2  # of a column's spread


def choose_features(
    rows: pd.DataFrame, dataset: Dataset, transforms: Transforms, history: params.History
) -> Features:
    """`rows` are labelled training rows, in order of machine and time."""
    schema, clock, derived = dataset.schema, dataset.schema.clock, transforms.derived
    sensors = rows[schema.sensors].to_numpy(float)
    values = derived.extend(sensors)
    moving, corrected = varying(values), np.zeros(values.shape[1], bool)
    if transforms.conditions:
        some = at_random(np.arange(len(rows)), _CORRECTED_ROWS)
        codes = transforms.coded(dataset.readings(rows.iloc[some]).categories, np.arange(len(some)))
        usual = derived.extend(transforms.conditions.correct(sensors[some], codes))
        shift = np.sqrt(np.mean(np.nan_to_num(usual - values[some]) ** 2, axis=0))
        corrected = shift > _LEAST_CORRECTION * mean_and_scale(values[some])[1]
        moving &= varying(usual) | ~corrected
    records = RecordFeatures.from_training_rows(rows, dataset)
    features = Features(
        derived,
        transforms.levels,
        followed=[],
        corrected=np.flatnonzero(corrected & moving).tolist(),
        records=records if records.described else None,
    )
    if not schema.series:
        return features
    has_lives = schema.time is not None and rows[LIFE].nunique() >= LEAST_LIVES
    window = clock.readings(history.window, "history.window")
    smoothing = clock.readings(history.smoothing, "history.smoothing")
    features = replace(features, window=window, smoothing=smoothing, from_baseline=has_lives)
    if not dataset.horizon:
        return replace(features, followed=np.flatnonzero(moving).tolist())
    counters = _counters(values, rows[LIFE].to_numpy())
    moving[[counter.column for counter in counters]] = False
    return replace(
        features,
        followed=np.flatnonzero(moving).tolist(),
        window=min(window, max(round(dataset.horizon / clock.step), _LEAST_WARM_UP)),
        smoothing=1,
        age=clock.unit_for(dataset.horizon) if has_lives else None,
        scales=time_scales(clock, dataset.horizon, window, smoothing),
        counters=counters,
    )


def time_scales(clock: Clock, horizon: float, window: int, smoothing: int) -> list[Scale]:
    """From the shortest to the longest: some set by the horizon, some by `history`'s readings.

    An exponential mean looks as far back, on average, as a window of twice its time constant.
    """
    of_readings = [smoothing / 2 * clock.step, window * clock.step]
    of_horizon = [share * horizon for share in _HORIZON_SCALES]
    lengths: list[float] = []
    for length in sorted(max(length, clock.step) for length in [*of_readings, *of_horizon]):
        if not lengths or length >= _LEAST_SCALE_RATIO * lengths[-1]:
            lengths.append(length)
    return [Scale(length, clock.say(length)) for length in lengths]


def _counters(values: Array, life: Array) -> list[Counter]:
    steps = np.diff(values, axis=0)[np.diff(life) == 0]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    return [
        Counter(int(at), float(np.median(steps[steps[:, at] > 0, at])))
        for at in np.flatnonzero((rises >= _LEAST_RISES) & (falls <= _MOST_FALLS * rises))
    ]
