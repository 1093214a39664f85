"""The control charts, frozen. Each looks for one kind of departure from healthy running.

Inputs are standardised and then seen in four ways: whitened, so that every direction counts alike;
as each sensor's residual given the others; as they are; and as innovations, the part that the
previous reading did not predict. Each view is charted for the latest reading and for recent ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from forewarn.core.arrays import Array, ratio, runs
from forewarn.features.memory import Memory
from forewarn.features.windows import Window, plus_lagged, window_sum

WINDOW = 16  # readings in a recent mean
LATEST = 4  # of them, those that must still bear it out
DRIFT_WINDOW = 64  # readings in the plain mean that is as steady as the drift chart's

CLIP = 6  # standard deviations: one spike cannot carry a window
_LARGEST = 1e9  # standard deviations, so that squares cannot overflow
_PLAIN_SHIFT = 2.5  # a recent mean this far out needs no drift chart, which would be slow to clear
_NEIGHBOUR_ROWS = 256  # at a time


class Chart(NamedTuple):
    """What one statistic looks for."""

    name: str
    kind: Literal["reading", "jump", "mean", "noise"]
    window: int


# Snapshots have only the first two of each list.
JOINT_CHARTS = [
    Chart("Mahalanobis distance", "reading", 1),
    Chart("distance to the nearest healthy reading", "reading", 1),
    Chart("innovation", "jump", 1),
    Chart("recent Mahalanobis distance", "mean", WINDOW),
    Chart("recent innovations", "mean", WINDOW),
    Chart("recent distance to healthy readings", "reading", WINDOW),
    Chart("noise", "noise", WINDOW),
]
SENSOR_CHARTS = [  # each takes the worst of the sensors
    Chart("residual", "reading", 1),
    Chart("level", "reading", 1),
    Chart("recent residual", "mean", WINDOW),
    Chart("recent level", "mean", WINDOW),
    Chart("noise", "noise", WINDOW),
    Chart("slow drift", "mean", DRIFT_WINDOW),
]


def charts_for(series: bool) -> list[Chart]:
    """In the order of their statistics."""
    return JOINT_CHARTS + SENSOR_CHARTS if series else JOINT_CHARTS[:2] + SENSOR_CHARTS[:2]


@dataclass(frozen=True)
class Dynamics:
    """How healthy readings follow one another."""

    transition: Array  # inputs × inputs: a first-order vector autoregression
    whitening: Array  # of its innovations, keeping each with its input
    mean_variances: Array  # 4 × inputs: of each view's recent mean
    neighbour_distance: float  # the usual one, squared; 0 where its recent mean is not charted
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
        """Rows × 3 × inputs: whitened, as residuals, and as levels."""
        return np.stack(
            [scaled @ self.whitening, scaled @ self.residual_weights, scaled / self.spread], axis=1
        )

    def distance(self, scaled: Array) -> Array:
        """To the nearest healthy reading, squared."""
        return nearest_distance(scaled @ self.neighbour_metric, self.neighbours)

    def innovations(self, scaled: Array, previous: Array, unknown: Array) -> Array:
        """Whitened. `unknown` marks the inputs that are missing in this row or the one before."""
        assert self.dynamics
        errors = np.where(unknown, np.nan, scaled - previous @ self.dynamics.transition)
        return impute(errors, self.dynamics.precision) @ self.dynamics.whitening


def nearest_distance(points: Array, neighbours: Array) -> Array:
    """From each point to the nearest of the neighbours, squared."""
    distance, lengths = np.einsum("ij,ij->i", points, points), (neighbours**2).sum(axis=1)
    for start in range(0, len(points), _NEIGHBOUR_ROWS):
        rows = slice(start, start + _NEIGHBOUR_ROWS)
        products = points[rows] @ (-2 * neighbours.T)
        products += lengths
        distance[rows] += products.min(axis=1)
    return np.asarray(distance.clip(0))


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
    models: Sequence[Any], chosen: Array, method: Callable[..., Array], *arrays: Array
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
    """A batch's statistics, all squared, and what they were made from."""

    joint: Array  # rows × JOINT_CHARTS
    by_sensor: Array  # rows × SENSOR_CHARTS × inputs
    scaled: Array  # rows × inputs
    history: Window | None = None  # of `scaled`, with NaN where a reading is missing
    innovations: Array | None = None  # rows × inputs
    noise: Array | None = None  # rows × inputs: their recent variance; 1 is usual


def distances(joint: Array, by_sensor: Array, leniency: Array) -> Array:
    """Rows × charts. `leniency` (SENSOR_CHARTS × inputs) divides each sensor's statistic."""
    # Over a short last axis, `reduceat` is twice as quick as `max`.
    starts = np.arange(0, by_sensor.size, by_sensor.shape[2])
    worst = np.maximum.reduceat((by_sensor / leniency).ravel(), starts)
    return np.sqrt(np.hstack([joint, worst.reshape(by_sensor.shape[:2])]).clip(0))


def chart(models: Sequence[NormalModel], chosen: Array, inputs: Array, memory: Memory) -> Charted:
    """Every chart's statistic. Readings before a run's start count as perfectly normal."""
    scaled = by_model(models, chosen, NormalModel.standardise, inputs)
    views = by_model(models, chosen, NormalModel.views, scaled)
    distance, squares = by_model(models, chosen, NormalModel.distance, scaled), views**2
    joint = [squares[:, 0].sum(axis=1), distance]
    if models[0].dynamics is None:
        return Charted(np.column_stack(joint), squares[:, 1:], scaled)

    missing, (rows, width) = np.isnan(inputs), inputs.shape
    history = memory.window("health readings", np.where(missing, np.nan, scaled), WINDOW - 1)
    previous = np.nan_to_num(memory.window("health imputed", scaled, 1).lag(1))
    unknown = missing | np.isnan(history.lag(1))
    innovations = by_model(models, chosen, NormalModel.innovations, scaled, previous, unknown)

    bounded = np.hstack([views.reshape(rows, -1), innovations]).clip(-CLIP, CLIP)
    window = memory.window("health views", bounded, WINDOW - 1)
    means = recent_mean(_zero_filled(window.values))[window.new].reshape(rows, 4, width)
    mean_squares = by_model(models, chosen, _standardised_squares, means)
    excess = _zero_filled(window.values[:, 3 * width :] ** 2 - 1)
    noise = 1 + recent_mean(excess)[window.new]
    relative = by_model(models, chosen, _relative_distance, distance[:, None])
    earlier = memory.window("health distance", relative, WINDOW - 1)
    drift = slow_mean(bounded[:, width : 2 * width], means[:, 1], memory)
    drift = by_model(models, chosen, _standardised_drift, _borne_out(drift, means[:, 1]))

    joint += [
        np.einsum("ij,ij->i", innovations, innovations),
        mean_squares[:, 0].sum(axis=1),
        mean_squares[:, 3].sum(axis=1),
        1 + recent_mean(_zero_filled(earlier.values[:, 0] - 1))[earlier.new],
        1 + recent_mean(excess.mean(axis=1))[window.new],
    ]
    by_sensor = np.hstack([squares[:, 1:], mean_squares[:, 1:3], noise[:, None], drift[:, None]])
    return Charted(np.column_stack(joint), by_sensor, scaled, history, innovations, noise)


def _zero_filled(values: Array) -> Array:
    filled = values.copy()
    filled[np.isnan(filled)] = 0
    return filled


def recent_mean(values: Array) -> Array:
    """The mean of the last WINDOW rows, as far as the LATEST bear it out."""
    latest = window_sum(values, LATEST)
    total, covered = latest, LATEST
    while covered < WINDOW:
        total, covered = plus_lagged(total, covered), 2 * covered
    return _borne_out(total / WINDOW, latest / LATEST)


def _borne_out(longer: Array, shorter: Array) -> Array:
    """The longer mean, but at most twice the shorter one and of its sign.

    So an alarm clears soon after its cause does, rather than a whole window later.
    """
    # That is the median of the three, in fewer passes than `clip` with arrays for bounds takes.
    twice = 2 * shorter
    lower, upper = np.minimum(longer, twice), np.maximum(longer, twice, out=twice)
    return np.maximum(lower, upper.clip(-np.inf, 0, out=upper), out=upper)


def slow_mean(residuals: Array, recent: Array, memory: Memory) -> Array:
    """An exponential mean of the residuals, leaving out the stretches that are plainly shifted."""
    weight = 2 / (DRIFT_WINDOW + 1)
    subtle = np.where(np.abs(recent) < _PLAIN_SHIFT, weight * residuals, 0)
    return memory.accumulate("health drift", subtle, 1 - weight)


def _standardised_squares(model: NormalModel, means: Array) -> Array:
    assert model.dynamics
    return means**2 / model.dynamics.mean_variances


def _relative_distance(model: NormalModel, distance: Array) -> Array:
    assert model.dynamics
    return ratio(distance, model.dynamics.neighbour_distance, 1.0).clip(max=CLIP**2)


def _standardised_drift(model: NormalModel, drift: Array) -> Array:
    assert model.dynamics
    return drift**2 / model.dynamics.drift_variances
