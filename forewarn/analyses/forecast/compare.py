"""The forecasting models on identical folds of a sample of windows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from forewarn.analyses.forecast import params
from forewarn.analyses.forecast.fitting import NAMES, UNTUNED, Fitted, fit
from forewarn.analyses.forecast.forecaster import TrainingRange, knots
from forewarn.analyses.forecast.predictors import Predictor
from forewarn.analyses.forecast.training import Training
from forewarn.core.arrays import Array, medians, ratio
from forewarn.core.errors import UnsupportedError
from forewarn.dataset.split import Folds
from forewarn.features.windows import window_trend
from forewarn.models.comparison import cross_validate, simplest_of_the_best

_LEAST_WINDOWS = 50
_CELLS_PER_PASS = 50_000
_MOST_INPUTS = 5
_HELPFUL = 0.01  # share of an ensemble's importance
_EQUAL = 0.01  # errors this close are equal, however steady the folds
_CLOSE = 0.05  # on one fold, errors this close cannot be told apart
_SCOUTS = 2  # tree models that are tried before any other


@dataclass(frozen=True)
class Windows:
    """A sample of the training rows whose future is known."""

    inputs: Array  # `Grid.inputs`
    changes: Array  # of the raw signal at each step ahead
    folds: Folds
    usable_folds: list[bool]  # which of the training rows' folds those are
    rows: Array
    weight: Array  # how many windows each stands for

    @classmethod
    def sampled(cls, training: Training, most: int) -> Self:
        """Lively windows are rare and matter most. They are picked by their past alone."""
        record, grid = training.record, training.record.grid
        rows = np.flatnonzero(record.whole_ahead)
        if len(rows) < _LEAST_WINDOWS:
            raise UnsupportedError(
                f"only {len(rows)} training windows are whole; a forecast needs {_LEAST_WINDOWS}."
            )
        moving = np.nan_to_num(window_trend(record.signal, grid.lookback)[rows] ** 2)
        moving = moving.clip(max=np.quantile(moving, 0.99))
        level = record.level(grid.span)[rows]
        high = level >= np.quantile(level, 0.9)
        interest = 1 + ratio(moving, moving.mean(), 0) + high / high.mean()
        chance = np.ones(len(rows))
        if len(rows) > most:
            chance = (most * interest / interest.sum()).clip(max=1)
        kept = np.random.default_rng(0).random(len(rows)) < chance
        rows = rows[kept]
        parts = np.array_split(rows, 1 + len(rows) * training.values.shape[1] // _CELLS_PER_PASS)
        inputs = [grid.inputs(grid.recent(record.times, training.values, part)) for part in parts]
        changes = record.future(rows) - record.signal[rows, None]
        folds = training.folds.take(rows)
        usable = [min(len(fitted), len(held_out)) > 1 for fitted, held_out in folds]
        if not any(usable):
            raise UnsupportedError("the training windows are too few for cross-validation.")
        return cls(np.vstack(inputs), changes, folds.only(usable), usable, rows, 1 / chance[kept])

    @cached_property
    def targets(self) -> Array:
        """The changes at the knots."""
        return self.changes[:, knots(self.changes.shape[1]) - 1]

    def training_range(self, rows: Array | slice) -> TrainingRange:
        """Of these windows."""
        inputs, targets = self.inputs[rows], self.targets[rows]
        typical = medians(inputs)
        filled = np.where(np.isnan(inputs), typical, inputs)
        return TrainingRange(
            np.array([filled.min(axis=0), typical, filled.max(axis=0)]),
            np.array([targets.min(axis=0), targets.max(axis=0)]),
        )

    def fitted(self, model: params.Forecaster, trees: int, depth: int, rows: Array) -> Fitted:
        """On these windows."""
        inputs = self.training_range(rows).clipped(self.inputs[rows])
        return fit(model, trees, depth, inputs, self.targets[rows])


def with_helpful_inputs(training: Training, most: int) -> Training:
    """With only the few other sensors that an ensemble finds most use for."""
    if (sensors := training.values.shape[1]) == 1:
        return training
    windows = Windows.sampled(training, most)
    inputs = windows.training_range(slice(None)).clipped(windows.inputs)
    trees = ExtraTreesRegressor(30, max_depth=8, min_samples_leaf=10, random_state=0)
    importance = trees.fit(inputs, windows.targets[:, -1]).feature_importances_
    use = np.bincount(training.record.grid.sensor_of_inputs(sensors), importance)
    best = 1 + np.argsort(-use[1:], kind="stable")[:_MOST_INPUTS]
    return training.with_inputs([0, *sorted(best[use[best] >= _HELPFUL])])


class _Setting(NamedTuple):
    model: params.Forecaster
    sizes: list[int]
    depth: int
    finalist: bool = False  # it has one size, and its fits are kept


@dataclass(frozen=True)
class Trial:
    """A model at its best size, on the folds that it was tried on."""

    model: params.Forecaster
    trees: int
    depth: int
    errors: Array  # folds × steps: mean squared error. The last fold is always among them
    predictors: list[Predictor] = field(default_factory=list)  # by fold, if it was tried on all

    @property
    def by_fold(self) -> Array:
        """The RMSE over all steps."""
        return np.sqrt(self.errors.mean(axis=1))

    @property
    def rmse(self) -> float:
        """The mean of the folds'."""
        return float(self.by_fold.mean())


def _on_fold(windows: Windows, task: tuple[_Setting, int]) -> tuple[Array, list[Predictor]]:
    """The errors, as sizes × steps, and a finalist's predictor."""
    (model, sizes, depth, finalist), fold = task
    rows, held_out = list(windows.folds)[fold]
    seen, actual = windows.training_range(rows), windows.changes[held_out]
    fitted = windows.fitted(model, max(sizes), depth, rows)
    predicted = fitted.predict(seen.clipped(windows.inputs[held_out]), sizes)
    misses = (seen.every_step(changes, actual.shape[1]) - actual for changes in predicted)
    errors = np.array([(miss**2).mean(axis=0) for miss in misses])
    return errors, [fitted.frozen()] if finalist else []


def _tried(windows: Windows, settings: list[_Setting], folds: Sequence[int]) -> list[Trial]:
    trials = []
    results = cross_validate(_on_fold, settings, folds, windows)
    for (model, sizes, depth, _), by_fold in zip(settings, results, strict=True):
        by_size = np.stack([errors for errors, _ in by_fold], axis=1)
        predictors = [predictor for _, kept in by_fold for predictor in kept]
        sized = zip(sizes, by_size, strict=True)
        trials.append(
            _best(Trial(model, size, depth, errors, predictors) for size, errors in sized)
        )
    return trials


def _best(trials: Iterable[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.rmse)


def compare(windows: Windows, settings: params.Forecast) -> list[Trial]:
    """The models that were tried, the cheapest first. It is a race, run on one fold at first.

    If the cheapest tree models gain nothing on a line, no dearer one is tried. Otherwise each is
    tried at one depth, and the cheapest that is close to the best at every depth. It then meets
    the line and persistence on all folds.
    """
    listed = [model for model in NAMES if model in {*settings.models, "persistence"}]
    tree_models = [model for model in listed if model not in UNTUNED]
    sizes, depths = sorted(settings.trees), sorted(set(settings.depths))
    folds = range(len(windows.folds))
    last = folds[-1:]  # it has the most to fit on
    middle = depths.pop(len(depths) // 2)

    def screened(models: list[params.Forecaster]) -> list[Trial]:
        return _tried(windows, [_Setting(model, sizes, middle) for model in models], last)

    plain = [_Setting(model, sizes[:1], middle, True) for model in listed if model in UNTUNED]
    trials = _tried(windows, plain, folds)
    to_beat = (1 - _EQUAL) * min(trial.by_fold[-1] for trial in trials)
    trees = screened(tree_models[:_SCOUTS])
    if not trees or _best(trees).rmse >= to_beat:
        return trials + trees
    trees += screened(tree_models[_SCOUTS:])
    close = (1 + _CLOSE) * _best(trees).rmse
    place, leader = next((at, trial) for at, trial in enumerate(trees) if trial.rmse <= close)
    other_depths = [_Setting(leader.model, sizes, depth) for depth in depths]
    leader = _best([leader, *_tried(windows, other_depths, last)])
    finalist = _Setting(leader.model, [leader.trees], leader.depth, True)
    [trees[place]] = _tried(windows, [finalist], folds)
    return trials + trees


def cheapest_of_the_best(trials: list[Trial]) -> Trial:
    """Among those that were tried on all folds."""
    finalists = [trial for trial in trials if trial.predictors]
    return finalists[simplest_of_the_best([trial.by_fold for trial in finalists], _EQUAL)]
