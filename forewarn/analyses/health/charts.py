"""The control charts, frozen. Each looks for one kind of departure from healthy running.

Inputs are standardised and then seen in four ways: whitened, so that every direction counts alike;
as each sensor's residual given the others; as they are; and as innovations, the part that the
previous reading did not predict. Each view is charted for the latest reading and for recent ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from forewarn.core.arrays import Array, runs
from forewarn.features.memory import Memory
from forewarn.features.windows import Window, lagged, window_sum

WINDOW = 16  # readings in a recent mean
LATEST = 4  # of them, those that must still bear it out
DRIFT_WINDOW = 64  # readings in the plain mean that is as steady as the drift chart's

CLIP = 6  # standard deviations: one spike cannot carry a window
_LARGEST = 1e9  # standard deviations, so that squares cannot overflow
_PLAIN_SHIFT = 2.5  # a recent mean this far out needs no drift chart, which would be slow to clear
_NEIGHBOUR_ROWS = 2_048  # at a time


class Chart(NamedTuple):
    """What one statistic looks for."""

    name: str
    kind: Literal["reading", "jump", "mean", "noise"]
    window: int


CHARTS = [  # snapshots have only the first four
    Chart("Mahalanobis distance", "reading", 1),
    Chart("one sensor against the others", "reading", 1),
    Chart("one sensor's level", "reading", 1),
    Chart("distance to healthy readings", "reading", 1),
    Chart("innovation", "jump", 1),
    Chart("recent Mahalanobis distance", "mean", WINDOW),
    Chart("one sensor against the others, lately", "mean", WINDOW),
    Chart("one sensor's recent level", "mean", WINDOW),
    Chart("recent innovations", "mean", WINDOW),
    Chart("noise of all sensors", "noise", WINDOW),
    Chart("noise of one sensor", "noise", WINDOW),
    Chart("slow drift", "mean", DRIFT_WINDOW),
]


@dataclass(frozen=True)
class Dynamics:
    """How healthy readings follow one another."""

    transition: Array  # inputs × inputs: a first-order vector autoregression
    whitening: Array  # of its innovations, keeping each with its input
    mean_variances: Array  # 4 × inputs: of each view's recent mean
    drift_variances: Array  # of each residual's slow mean; infinite where none is charted

    @cached_property
    def precision(self) -> Array:
        """The inverse covariance of the innovations."""
        return self.whitening @ self.whitening.T


@dataclass(frozen=True)
class NormalModel:
    """Healthy running, for a fleet or for one machine. All but `centre` is in units of `scale`."""

    centre: Array
    scale: Array
    whitening: Array  # inputs × inputs, onto directions that run from the fastest to the slowest
    spread: Array  # of each input, with its allowance for wander
    neighbour_metric: Array  # inputs × inputs, which discounts wander
    neighbours: Array  # healthy readings in that metric
    dynamics: Dynamics | None  # None for snapshots

    @cached_property
    def precision(self) -> Array:
        """The inverse covariance of the inputs."""
        return self.whitening @ self.whitening.T

    @cached_property
    def residual_weights(self) -> Array:
        """Turns readings into each one's standardised residual given the others."""
        return self.precision / np.sqrt(self.precision.diagonal())

    def standardise(self, inputs: Array) -> Array:
        """A missing reading takes the value that the others suggest, so it raises no alarm."""
        scaled = ((inputs - self.centre) / self.scale).clip(-_LARGEST, _LARGEST)
        return impute(scaled, self.precision)

    def views(self, scaled: Array) -> Array:
        """Rows × (whitened, residuals, levels, then the squared distance to a healthy reading)."""
        points, lengths = scaled @ self.neighbour_metric, (self.neighbours**2).sum(axis=1)
        distance = np.einsum("ij,ij->i", points, points)
        for start in range(0, len(points), _NEIGHBOUR_ROWS):
            rows = slice(start, start + _NEIGHBOUR_ROWS)
            distance[rows] += (lengths - points[rows] @ (2 * self.neighbours.T)).min(axis=1)
        distance = distance.clip(0)[:, None]
        whitened, residuals = scaled @ self.whitening, scaled @ self.residual_weights
        return np.hstack([whitened, residuals, scaled / self.spread, distance])

    def innovations(self, scaled: Array, previous: Array, unknown: Array) -> Array:
        """Whitened. `unknown` marks the inputs that are missing in this row or the one before."""
        assert self.dynamics
        errors = np.where(unknown, np.nan, scaled - previous @ self.dynamics.transition)
        return impute(errors, self.dynamics.precision) @ self.dynamics.whitening


def impute(values: Array, precision: Array) -> Array:
    """Fills each NaN in place with its conditional mean under a centred Gaussian."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    values[missing] = 0
    rows = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
    packed = np.ascontiguousarray(np.packbits(missing[rows], axis=1))
    pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    order = np.argsort(pattern, kind="stable")
    for run in runs(pattern[order]):
        alike = rows[order[run]]
        absent = np.flatnonzero(missing[alike[0]])
        pull = precision[absent] @ values[alike].T
        values[np.ix_(alike, absent)] = -np.linalg.solve(precision[np.ix_(absent, absent)], pull).T
    return values


def by_model(
    models: Sequence[NormalModel], chosen: Array, method: Callable[..., Array], *arrays: Array
) -> Array:
    """`method(model, *arrays)`, with each row handled by the model that `chosen` numbers."""
    if (chosen == chosen[0]).all():
        return method(models[chosen[0]], *arrays)
    order = np.argsort(chosen, kind="stable")
    groups = [order[run] for run in runs(chosen[order])]
    parts = [method(models[chosen[rows[0]]], *(array[rows] for array in arrays)) for rows in groups]
    return np.concatenate(parts)[np.argsort(order)]


@dataclass(frozen=True)
class Charted:
    """A batch's statistics, and what they were made from."""

    statistics: Array  # rows × charts; each grows like a distance
    scaled: Array  # rows × inputs
    history: Window | None = None  # of `scaled`, with NaN where a reading is missing
    innovations: Array | None = None  # rows × inputs
    noise: Array | None = None  # rows × inputs: their recent variance; 1 is usual


def chart(models: Sequence[NormalModel], chosen: Array, inputs: Array, memory: Memory) -> Charted:
    """Every chart's statistic. Readings before a run's start count as perfectly normal."""
    scaled = by_model(models, chosen, NormalModel.standardise, inputs)
    views = by_model(models, chosen, NormalModel.views, scaled)
    width = inputs.shape[1]
    squares = (views[:, :-1] ** 2).reshape(len(inputs), 3, width)
    statistics = [squares[:, 0].sum(axis=1), *squares[:, 1:].max(axis=2).T, views[:, -1]]
    if models[0].dynamics is None:
        return Charted(np.sqrt(np.column_stack(statistics)), scaled)

    missing = np.isnan(inputs)
    history = memory.window("health readings", np.where(missing, np.nan, scaled), WINDOW - 1)
    previous = np.nan_to_num(memory.window("health imputed", scaled, 1).lag(1))
    unknown = missing | np.isnan(history.lag(1))
    innovations = by_model(models, chosen, NormalModel.innovations, scaled, previous, unknown)
    statistics.append(np.einsum("ij,ij->i", innovations, innovations))

    bounded = np.hstack([views[:, :-1], innovations]).clip(-CLIP, CLIP)
    window = memory.window("health views", bounded, WINDOW - 1)
    means = recent_mean(np.nan_to_num(window.values))[window.new].reshape(len(inputs), 4, width)
    squares = by_model(models, chosen, _standardised_squares, means)
    statistics += [squares[:, 0].sum(axis=1), *squares[:, 1:3].max(axis=2).T]
    statistics.append(squares[:, 3].sum(axis=1))

    excess = np.nan_to_num(window.values[:, 3 * width :] ** 2 - 1)
    noise = 1 + recent_mean(excess)[window.new]
    statistics += [1 + recent_mean(excess.mean(axis=1))[window.new], noise.max(axis=1)]

    drift = slow_mean(bounded[:, width : 2 * width], means[:, 1], memory)
    statistics.append(by_model(models, chosen, _largest_drift, _borne_out(drift, means[:, 1])))
    distances = np.sqrt(np.column_stack(statistics).clip(0))
    return Charted(distances, scaled, history, innovations, noise)


def recent_mean(values: Array) -> Array:
    """The mean of the last WINDOW rows, as far as the LATEST bear it out."""
    latest = window_sum(values, LATEST)
    total, covered = latest, LATEST
    while covered < WINDOW:
        total, covered = total + lagged(total, covered, 0), 2 * covered
    return _borne_out(total / WINDOW, latest / LATEST)


def _borne_out(longer: Array, shorter: Array) -> Array:
    """The longer mean, but at most twice the shorter one and of its sign.

    So an alarm clears soon after its cause does, rather than a whole window later.
    """
    return np.asarray(longer.clip(2 * shorter.clip(max=0), 2 * shorter.clip(min=0)))


def slow_mean(residuals: Array, recent: Array, memory: Memory) -> Array:
    """An exponential mean of the residuals, leaving out the stretches that are plainly shifted."""
    weight = 2 / (DRIFT_WINDOW + 1)
    subtle = np.where(np.abs(recent) < _PLAIN_SHIFT, weight * residuals, 0)
    return memory.accumulate("health drift", subtle, 1 - weight)


def _standardised_squares(model: NormalModel, means: Array) -> Array:
    assert model.dynamics
    return means**2 / model.dynamics.mean_variances


def _largest_drift(model: NormalModel, drift: Array) -> Array:
    assert model.dynamics
    return (drift**2 / model.dynamics.drift_variances).max(axis=1)
