"""The forecasting models on identical folds of a sample of windows."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from forewarn.analyses.forecast import params
from forewarn.analyses.forecast.fitting import NAMES, UNTUNED, fit
from forewarn.analyses.forecast.forecaster import Familiar, knots
from forewarn.analyses.forecast.record import Record
from forewarn.core import parallel
from forewarn.core.arrays import Array, medians, ratio
from forewarn.core.errors import UnsupportedError
from forewarn.dataset.split import Folds
from forewarn.features.windows import window_mean, window_trend
from forewarn.models.comparison import simplest_of_the_best

_LEAST_WINDOWS = 50
_MOST_INPUTS = 5
_HELPFUL = 0.01  # share of an ensemble's importance
_EQUAL = 0.01  # errors this close are equal, however steady the folds


@dataclass(frozen=True)
class Windows:
    inputs: Array
    changes: Array  # of the raw signal at each step ahead
    folds: Folds
    usable_folds: list[bool]  # which of the record's those are
    rows: Array
    weight: Array  # how many windows each stands for

    @classmethod
    def sampled(cls, record: Record, most: int) -> Self:
        """Lively windows are rare and matter most. They are picked by their past alone."""
        rows = np.flatnonzero(record.train & record.whole_ahead)
        if len(rows) < _LEAST_WINDOWS:
            raise UnsupportedError(
                f"only {len(rows)} training windows are whole; a forecast needs {_LEAST_WINDOWS}."
            )
        signal, grid = record.values[:, 0], record.grid
        moving = np.nan_to_num(window_trend(signal, grid.lookback)[rows] ** 2)
        moving = moving.clip(max=np.quantile(moving, 0.99))
        level = window_mean(signal, grid.span)[rows]
        high = level >= np.quantile(level, 0.9)
        chance = 1 + ratio(moving, moving.mean(), 0) + high / high.mean()
        chance = (
            (most * chance / chance.sum()).clip(max=1) if len(rows) > most else np.ones(len(rows))
        )
        kept = np.random.default_rng(0).random(len(rows)) < chance
        rows = rows[kept]
        parts = np.array_split(rows, 1 + len(rows) * record.values.shape[1] // 50_000)
        inputs = [grid.inputs(grid.recent(record.times, record.values, own)) for own in parts]
        changes = record.future(rows) - signal[rows, None]
        folds = record.folds.take(rows)
        usable = [min(len(fit), len(validate)) > 1 for fit, validate in folds]
        if not any(usable):
            raise UnsupportedError("the training windows are too few for cross-validation.")
        return cls(np.vstack(inputs), changes, folds.only(usable), usable, rows, 1 / chance[kept])

    @cached_property
    def targets(self) -> Array:
        return self.changes[:, knots(self.changes.shape[1]) - 1]

    def familiar(self, rows: Array | slice) -> Familiar:
        inputs, targets = self.inputs[rows], self.targets[rows]
        typical = medians(inputs)
        filled = np.where(np.isnan(inputs), typical, inputs)
        return Familiar(
            np.array([filled.min(axis=0), typical, filled.max(axis=0)]),
            np.array([targets.min(axis=0), targets.max(axis=0)]),
        )


def with_helpful_inputs(record: Record, most: int) -> Record:
    """The record with only the few other sensors that an ensemble finds most use for."""
    windows = Windows.sampled(record, most)
    inputs = windows.familiar(slice(None)).clipped(windows.inputs)
    trees = ExtraTreesRegressor(30, max_depth=8, min_samples_leaf=10, random_state=0)
    use = np.bincount(
        record.grid.sensor_of_inputs(record.values.shape[1]),
        trees.fit(inputs, windows.targets[:, -1]).feature_importances_,
    )
    best = 1 + np.argsort(-use[1:], kind="stable")[:_MOST_INPUTS]
    kept = [0, *sorted(best[use[best] >= _HELPFUL])]
    signal = replace(record.signal, columns=[record.signal.columns[at] for at in kept])
    return replace(record, signal=signal, values=record.values[:, kept])


@dataclass(frozen=True)
class Trial:
    model: params.Forecaster
    trees: int
    depth: int
    errors: Array  # folds × steps: the mean squared error against the raw signal
    seconds: float  # of one fit

    @property
    def by_fold(self) -> Array:
        return np.sqrt(self.errors.mean(axis=1))

    @property
    def rmse(self) -> float:
        return float(self.by_fold.mean())


def _errors(
    windows: Windows, task: tuple[params.Forecaster, list[int], int, int]
) -> tuple[Array, float]:
    model, sizes, depth, fold = task
    rows, validate = list(windows.folds)[fold]
    familiar, start = windows.familiar(rows), time.thread_time()
    fitted = fit(
        model, max(sizes), depth, familiar.clipped(windows.inputs[rows]), windows.targets[rows]
    )
    seconds, actual = time.thread_time() - start, windows.changes[validate]
    predicted = fitted.predict(familiar.clipped(windows.inputs[validate]), sizes)
    misses = (familiar.every_step(own, actual.shape[1]) - actual for own in predicted)
    return np.array([(miss**2).mean(axis=0) for miss in misses]), seconds


def compare(windows: Windows, settings: params.Forecast) -> list[Trial]:
    """Each model's best setting, the cheapest model first.

    Every depth is tried on the fold that has most to fit on, and only the best on the others.
    """
    models = [model for model in NAMES if model in {*settings.models, "persistence"}][::-1]
    sizes, last = sorted(settings.trees), len(windows.folds) - 1
    tasks = [
        (model, sizes, depth, last)
        for model in models
        for depth in (settings.depths[:1] if model in UNTUNED else settings.depths)
    ]
    first = dict(
        zip(
            ((t[0], t[2]) for t in tasks),
            parallel.each(_errors, tasks, windows, "depths"),
            strict=True,
        )
    )
    depths = {
        model: min(
            (key for key in first if key[0] == model),
            key=lambda key: first[key][0].mean(axis=1).min(),
        )[1]
        for model in models
    }
    tasks = [(model, sizes, depths[model], fold) for model in models for fold in range(last)]
    others = iter(list(parallel.each(_errors, tasks, windows, "forecast folds")))
    trials = []
    for model in models:
        folds = [*(next(others) for _ in range(last)), first[model, depths[model]]]
        errors, seconds = np.array([own for own, _ in folds]), folds[-1][1]
        sized = (
            Trial(model, size, depths[model], errors[:, at], seconds)
            for at, size in enumerate(sizes)
        )
        trials.append(min(sized, key=lambda trial: trial.rmse))
    return trials[::-1]


def cheapest_of_the_best(trials: list[Trial]) -> Trial:
    return trials[simplest_of_the_best([trial.by_fold for trial in trials], _EQUAL)]
