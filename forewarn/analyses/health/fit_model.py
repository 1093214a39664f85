"""Fitting a model of healthy running to standardised rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from forewarn.analyses.health.charts import (
    CLIP,
    DRIFT_WINDOW,
    WINDOW,
    Dynamics,
    NormalModel,
    nearest_distance,
    slow_mean,
)
from forewarn.analyses.health.healthy_rows import BLOCKS, HealthyRows
from forewarn.core.arrays import Array, at_random, evenly

_RIDGE = 1e-5  # of a standardised input; sensors that copy each other leave no variance
_LEAST_VARIANCE = 0.25  # of an input in a fold; it may be all but constant there
_LAG_RIDGE = 0.3  # rows of prior, for each input, that other sensors do not predict it
_NEIGHBOUR_CELLS = 2_048  # readings × inputs: the fewer the inputs, the more a neighbour says ...
_NEIGHBOUR_BOUNDS = (128, 512)  # ... within so many readings
_NEIGHBOURS_IF_CURVED = 1_024
_CURVED = 0.5  # distance to the nearest reading, over that in a Gaussian cloud of the same shape
_PROBES = 1_000  # rows from which a usual distance is taken
_LEAST_DRIFT_ROWS = 30 * DRIFT_WINDOW
_MOST_MEANS = 3_000  # windows, or rows, behind a variance
_GAUSSIAN_TAIL = 6.63  # 99% of squared standard normals lie below


@dataclass(frozen=True)
class Plan:
    """What is settled once, from all the rows, and holds for every fold."""

    series: bool
    rows: int  # sets the ridge, alike for the folds and the model that they calibrate
    charts_drift: bool  # the rows are enough to show how far a slow mean strays
    curved: bool  # readings keep to curves or clusters, so that their neighbours say much
    instrument: Array  # covariance of an error that may be steady, or differ at every reading
    wander: Array  # covariance

    @classmethod
    def from_rows(cls, rows: HealthyRows, series: bool, instrument: Array, wander: Array) -> Self:
        """For standardised, complete rows."""
        charts_drift, curved = len(rows) >= _LEAST_DRIFT_ROWS, _is_curved(rows.values)
        in_a_fold = len(rows) * (BLOCKS - 1) // BLOCKS
        return cls(series, in_a_fold, charts_drift, curved, instrument, wander)

    @cached_property
    def lasting(self) -> Array:
        """The covariance that the rows do not show, and that no averaging reduces."""
        return np.asarray(self.instrument + self.wander)


def _is_curved(scaled: Array) -> bool:
    random = np.random.default_rng(0)
    rows = random.permutation(scaled[evenly(len(scaled), _PROBES)])
    gaussian = random.normal(size=(len(rows), len(rows))) @ rows / np.sqrt(len(rows))
    half = len(rows) // 2
    real, smooth = (
        np.median(nearest_distance(cloud[:half], cloud[half:])) for cloud in (rows, gaussian)
    )
    return bool(real < _CURVED**2 * smooth)


def shrunk_covariance(
    centred: Array, least_variance: float = _LEAST_VARIANCE, ridge_rows: int | None = None
) -> Array:
    """Of standardised rows, with a ridge that grows as the inputs come to outnumber the rows."""
    rows, width = centred.shape
    covariance = centred.T @ centred / rows
    ridge = _RIDGE + _crowding(ridge_rows or rows, width)
    return np.asarray(
        covariance + np.diag(ridge + (least_variance - covariance.diagonal()).clip(0))
    )


def _crowding(rows: int, columns: int) -> float:
    """A ridge that is negligible until the rows are fewer than about five for each column."""
    return min(0.3 * (columns / rows) ** 3, 1)


def _inverse_root(covariance: Array) -> Array:
    """The symmetric one, which keeps each column close to its own input."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances.clip(_RIDGE / 10)) @ axes.T)


def fit_model(rows: HealthyRows, plan: Plan) -> NormalModel:
    """From standardised, complete rows."""
    centre = rows.values.mean(axis=0)
    scaled, width = rows.values - centre, len(centre)
    covariance = shrunk_covariance(scaled, ridge_rows=plan.rows) + plan.lasting
    whitening = _inverse_root(covariance)
    if plan.series:  # slow feature analysis, after which recent means are uncorrelated too
        means = _full_means(scaled, rows, WINDOW // 2)
        slow = whitening @ (means.T @ means / len(means) + plan.lasting) @ whitening
        whitening = whitening @ np.linalg.eigh(slow)[1]
    sample = scaled[evenly(len(scaled), _MOST_MEANS)]
    whitening = whitening / np.sqrt(_tail_variance(sample @ whitening).clip(1))
    spread = np.sqrt(np.maximum(covariance.diagonal(), _tail_variance(sample)))

    metric = _inverse_root(np.eye(width) + plan.lasting)
    wanted = int(np.clip(_NEIGHBOUR_CELLS // width, *_NEIGHBOUR_BOUNDS))
    count = min(_NEIGHBOURS_IF_CURVED if plan.curved else wanted, len(scaled) // 2)
    neighbours = at_random(scaled, count) @ metric  # evenly, they could fall in step with a cycle
    model = NormalModel(centre, np.ones(width), whitening, spread, metric, neighbours, None)
    return (
        replace(model, dynamics=_fit_dynamics(model, scaled, rows, plan)) if plan.series else model
    )


def _tail_variance(centred: Array) -> Array:
    """Each column's variance, raised to that of a Gaussian with as long a tail.

    Otherwise one sensor that is given to excursions would set the limit for all the others.
    """
    squares = np.square(centred.T, order="C")
    place = int(0.99 * (len(centred) - 1))
    tail = np.partition(squares, place, axis=1)[:, place]
    return np.asarray(np.maximum(squares.mean(axis=1), tail / _GAUSSIAN_TAIL))


def _full_means(values: Array, rows: HealthyRows, width: int) -> Array:
    """A sample of the means of `width` consecutive rows."""
    ends = np.flatnonzero(rows.past_warm_up(width))
    ends, totals = ends[evenly(len(ends), _MOST_MEANS)], values.cumsum(axis=0)
    return np.asarray((totals[ends] - totals[ends - width] * (ends >= width)[:, None]) / width)


def _fit_autoregression(before: Array, after: Array, plan: Plan) -> tuple[Array, Array]:
    """The transition from one row to the next, and the whitening of what it leaves."""
    rows, width = before.shape
    # Each sensor's own past is used in full; the others' are shrunk.
    gram, cross = before.T @ before, before.T @ after
    transition = np.diag(cross.diagonal() / (gram.diagonal() + 1e-3))
    penalised = gram + _LAG_RIDGE * width * np.eye(width)
    transition += np.linalg.solve(penalised, cross - gram @ transition)

    errors, leak = after - before @ transition, np.eye(width) - transition
    seen = errors.T @ errors / rows
    covariance = seen + leak.T @ plan.lasting @ leak
    covariance += transition.T @ plan.instrument @ transition + plan.instrument
    least = np.where(gram.diagonal() / rows < _LEAST_VARIANCE, _LEAST_VARIANCE, _RIDGE)
    covariance += np.diag(least + _crowding(plan.rows, 2 * width) * seen.diagonal())
    size = np.sqrt(covariance.diagonal())
    return transition, _inverse_root(covariance / size / size[:, None]) / size[:, None]


def _fit_dynamics(model: NormalModel, scaled: Array, rows: HealthyRows, plan: Plan) -> Dynamics:
    width = scaled.shape[1]
    pairs = np.flatnonzero(rows.follows) if rows.follows.sum() > 1 else np.arange(len(rows))
    transition, whitening = _fit_autoregression(scaled[pairs - 1], scaled[pairs], plan)
    innovations = np.zeros(scaled.shape)
    innovations[pairs] = (scaled[pairs] - scaled[pairs - 1] @ transition) @ whitening

    residuals = (scaled @ model.residual_weights).clip(-CLIP, CLIP)
    views = [scaled @ model.whitening, residuals, scaled / model.spread, innovations]
    seen = [_tail_variance(_full_means(view.clip(-CLIP, CLIP), rows, WINDOW)) for view in views]
    # How a lasting shift shows in each view.
    weights = [model.whitening, model.residual_weights, np.diag(1 / model.spread)]
    weights.append(whitening - transition @ whitening)
    allowed = np.array([(plan.lasting @ view * view).sum(axis=0) for view in weights])

    drift_variances, distance = np.full(width, np.inf), 0.0
    if plan.charts_drift and (settled := rows.position >= DRIFT_WINDOW).mean() > 0.5:
        slow = slow_mean(residuals, np.zeros(1), rows.memory())[settled]
        drift_variances = ((slow**2).mean(axis=0) + allowed[1]).clip(1 / DRIFT_WINDOW)
    if plan.curved:
        probes = at_random(scaled, _PROBES, seed=1) @ model.neighbour_metric
        distance = float(nearest_distance(probes, model.neighbours).mean())
    return Dynamics(
        transition, whitening, (seen + allowed).clip(1 / WINDOW), distance, drift_variances
    )
