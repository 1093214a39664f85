"""Fitting the control charts, with one false alarm rate for all, set on held-out rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from forewarn.alarms.policy import Policy
from forewarn.analyses.health.chart_monitor import Profile
from forewarn.analyses.health.charts import (
    CHARTS,
    CLIP,
    DRIFT_WINDOW,
    WINDOW,
    Dynamics,
    NormalModel,
    chart,
    impute,
    slow_mean,
)
from forewarn.analyses.health.healthy_rows import HealthyRows
from forewarn.analyses.health.wander import BRIEF_ROWS, BRIEF_SECONDS, wander_covariance
from forewarn.core.arrays import Array, evenly, mean_and_scale, ratio, varying
from forewarn.features.memory import Memory
from forewarn.features.windows import window_sum

_RIDGE = 1e-5  # of a standardised input; sensors that copy each other leave no variance
_LEAST_VARIANCE = 0.25  # of an input in a fold; it may be all but constant there
_CONSTANT_TOLERANCE = 1e-4  # of its value: a sensor that never moved may not move by more
_LAG_RIDGE = 0.3  # rows of prior, for each input, that other sensors do not predict it
_NEIGHBOURS = 256
_LEAST_DRIFT_ROWS = 30 * DRIFT_WINDOW
_LEAST_SHIFT_VARIANCE = 0.1
_TAIL_ROWS = 50  # beyond the quantile by which the charts are made comparable
_LEAST_FLEET = 10
_ODD = 6  # median absolute deviations, which is about four standard deviations
_MOST_TAIL_ROWS = 4_000
_GAUSSIAN_TAIL = 6.63  # 99% of squared standard normals lie below
_NO_WANDER = np.zeros(1)
_LEAST_EXCEEDING = 4  # beyond a quantile that is read off rather than extrapolated
_MOST_OPTIMISM = 4  # held-out statistics over fitted ones


@dataclass(frozen=True)
class ChartSettings:
    """What a fit needs besides its rows."""

    rate: float
    margin: float
    policy: Policy
    series: bool
    dated: bool
    most_rows: int  # for one profile
    instrument_error: Array  # of each input, in its unit


class Allowance(NamedTuple):
    """Covariances that the training rows do not show, in standardised units."""

    instrument: Array  # may be a steady error, or differ at every reading
    wander: Array

    @property
    def lasting(self) -> Array:
        """What no averaging reduces."""
        return self.instrument + self.wander


def fit_profile(rows: HealthyRows, block: Array, settings: ChartSettings) -> Profile:
    """Each `block` of rows is held out in turn to set the limits."""
    centre, scale = _centre_and_scale(rows.values)
    complete = replace(rows, values=_completed((rows.values - centre) / scale))
    error = np.diag((settings.instrument_error / scale).clip(max=0.5) ** 2)

    def fitted(part: HealthyRows, wander: Array) -> NormalModel:
        drift = len(rows) >= _LEAST_DRIFT_ROWS
        model = _fit_model(part, Allowance(error, wander), settings.series, drift)
        return replace(model, centre=centre + scale * model.centre, scale=scale)

    # The folds get no allowance for wander, or its benefit would be taken back by lower limits.
    by_block = []
    for held in (block == number for number in np.unique(block)):
        with_past = window_sum(held[::-1].astype(float), WINDOW)[::-1] > 0
        found = _statistics(fitted(complete.take(~held), _NO_WANDER), rows.take(with_past))
        by_block.append(found[held[with_past]])
    held_out = np.concatenate(by_block)[np.argsort(np.argsort(block, kind="stable"))]
    model = fitted(complete, _wander(complete, settings))
    return _with_limits(model, held_out, rows, settings)


def _centre_and_scale(values: Array) -> tuple[Array, Array]:
    centre, scale = mean_and_scale(values)
    moves = varying(values) & (np.fmax.reduce(np.abs(values - centre)) > 1e-9 * np.abs(centre))
    return centre, np.where(moves, scale, _CONSTANT_TOLERANCE * np.abs(centre).clip(0.01))


def _completed(scaled: Array) -> Array:
    """With each missing reading drawn given the others, so that it fakes no close relation."""
    missing = np.isnan(scaled)
    if not missing.any():
        return scaled
    whole = ~missing.any(axis=1)
    known = scaled[whole] if whole.sum() > 10 * scaled.shape[1] else np.nan_to_num(scaled)
    precision = np.linalg.inv(shrunk_covariance(known))
    noise = np.random.default_rng(0).normal(size=scaled.shape) / np.sqrt(precision.diagonal())
    return np.asarray(impute(scaled, precision) + noise * missing * varying(known))


def shrunk_covariance(centred: Array, least_variance: float = _LEAST_VARIANCE) -> Array:
    """Of standardised rows, with a ridge that grows as the inputs come to outnumber the rows."""
    rows, width = centred.shape
    covariance = centred.T @ centred / rows
    ridge = _RIDGE + min(0.3 * (width / rows) ** 3, 1)
    return np.asarray(
        covariance + np.diag(ridge + (least_variance - covariance.diagonal()).clip(0))
    )


def _inverse_root(covariance: Array) -> Array:
    """The symmetric one, which keeps each column close to its own input."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(variances.clip(_RIDGE / 10)) @ axes.T)


def _wander(rows: HealthyRows, settings: ChartSettings) -> Array:
    if not settings.series:
        return _NO_WANDER
    brevity = min(BRIEF_ROWS / len(rows), 1) ** 2
    if not settings.dated:
        return wander_covariance(rows.values, brevity)
    brevity *= min(BRIEF_SECONDS / max(np.ptp(rows.time), 1), 1)
    return wander_covariance(rows.values[np.argsort(rows.time, kind="stable")], brevity)


def _fit_model(rows: HealthyRows, allowance: Allowance, series: bool, drift: bool) -> NormalModel:
    """From standardised, complete rows."""
    centre = rows.values.mean(axis=0)
    scaled, width = rows.values - centre, len(centre)
    covariance = shrunk_covariance(scaled) + allowance.lasting
    whitening = _inverse_root(covariance)
    if series:  # slow feature analysis: the recent means of these directions are uncorrelated too
        means = _full_means(scaled, rows, WINDOW // 2)
        slow = whitening @ (means.T @ means / len(means) + allowance.lasting) @ whitening
        whitening = whitening @ np.linalg.eigh(slow)[1]
    metric = _inverse_root(np.eye(width) + allowance.lasting)
    neighbours = scaled[evenly(len(scaled), min(_NEIGHBOURS, len(scaled) // 2))] @ metric
    spread = np.sqrt(np.maximum(covariance.diagonal(), _tail_variance(scaled)))
    whitening = whitening / np.sqrt(_tail_variance(scaled @ whitening).clip(1))
    model = NormalModel(centre, np.ones(width), whitening, spread, metric, neighbours, None)
    if not series:
        return model
    return replace(model, dynamics=_fit_dynamics(model, scaled, rows, allowance, drift))


def _tail_variance(centred: Array) -> Array:
    """Each column's variance, raised to that of a Gaussian with as long a tail.

    Otherwise one sensor that is given to excursions would set the limit for all the others.
    """
    squares = centred**2
    tail = np.quantile(squares[evenly(len(squares), _MOST_TAIL_ROWS)], 0.99, axis=0)
    return np.asarray(np.maximum(squares.mean(axis=0), tail / _GAUSSIAN_TAIL))


def _full_means(values: Array, rows: HealthyRows, width: int) -> Array:
    return np.asarray(window_sum(values, width)[rows.past_warm_up(width)] / width)


def _fit_dynamics(
    model: NormalModel,
    scaled: Array,
    rows: HealthyRows,
    allowance: Allowance,
    drift: bool,
) -> Dynamics:
    width = scaled.shape[1]
    pairs = np.flatnonzero(rows.follows) if rows.follows.sum() > 1 else np.arange(len(rows))
    before, after = scaled[pairs - 1], scaled[pairs]
    # Each sensor's own past is used in full; the others' are shrunk.
    gram = before.T @ before
    transition = np.diag((before * after).sum(axis=0) / (gram.diagonal() + 1e-3))
    penalised = gram + _LAG_RIDGE * width * np.eye(width)
    transition += np.linalg.solve(penalised, before.T @ (after - before @ transition))

    errors, leak = after - before @ transition, np.eye(width) - transition
    covariance = errors.T @ errors / len(errors) + leak.T @ allowance.lasting @ leak
    covariance += transition.T @ allowance.instrument @ transition + allowance.instrument
    least = np.where(scaled.var(axis=0) < _LEAST_VARIANCE, _LEAST_VARIANCE, _RIDGE)
    covariance += np.diag(least + min(0.3 * (2 * width / len(errors)) ** 3, 1) * errors.var(axis=0))
    size = np.sqrt(covariance.diagonal())
    whitening = _inverse_root(covariance / size / size[:, None]) / size[:, None]
    innovations = np.zeros(scaled.shape)
    innovations[pairs] = errors @ whitening

    weights = np.hstack(
        [model.whitening, model.residual_weights, np.diag(1 / model.spread), leak @ whitening]
    )
    allowed = (allowance.lasting @ weights * weights).sum(axis=0).reshape(4, width)
    bounded = np.hstack([scaled @ weights[:, : 3 * width], innovations]).clip(-CLIP, CLIP)
    seen = _tail_variance(_full_means(bounded, rows, WINDOW)).reshape(4, width)
    drift_variances = np.full(width, np.inf)
    if drift and (settled := rows.position >= DRIFT_WINDOW).mean() > 0.5:
        slow = slow_mean(bounded[:, width : 2 * width], np.zeros(1), rows.memory())[settled]
        drift_variances = ((slow**2).mean(axis=0) + allowed[1]).clip(1 / DRIFT_WINDOW)
    return Dynamics(transition, whitening, (seen + allowed).clip(1 / WINDOW), drift_variances)


def _statistics(model: NormalModel, rows: HealthyRows) -> Array:
    memory = rows.memory() if model.dynamics else Memory([], len(rows))
    return chart([model], np.zeros(len(rows), int), rows.values, memory).statistics


def _with_limits(
    model: NormalModel, held_out: Array, rows: HealthyRows, settings: ChartSettings
) -> Profile:
    """Puts the charts on one scale, and finds the level at which any of them alarms at the rate."""
    usable = rows.past_warm_up(WINDOW)
    usable[usable] = ~_of_odd_machines(held_out[usable], rows.machine[usable])
    usual = np.median(held_out[usable], axis=0)
    tail = np.clip(_TAIL_ROWS / usable.sum(), min(settings.rate / 2, 0.1), 0.1)
    # One odd block must not blind the monitor, now that the final model has learned it.
    fitted = np.quantile(_statistics(model, rows), 0.995, axis=0)
    ceiling = _MOST_OPTIMISM * np.maximum(fitted, usual)
    held_out = np.minimum(held_out, ceiling)
    spread = np.maximum(np.quantile(held_out[usable], 1 - tail, axis=0) - usual, 0.01 * usual)
    spread[spread <= 0] = 1

    worst = ((held_out - usual) / spread).max(axis=1)
    worst = settings.policy.sustained(worst)[usable].clip(0)
    level = max(upper_quantile(worst, settings.rate), 0.1)
    # A shift smaller than the training rows could have shown to be healthy is not worth an alarm.
    least_shift = np.clip(BRIEF_ROWS / len(rows), _LEAST_SHIFT_VARIANCE, 1)
    windows = np.array([window * (kind == "mean") for _, kind, window in CHARTS[: len(usual)]])
    limits = np.sqrt((usual + level * spread) ** 2 + least_shift * windows)
    return Profile(model, usual, (limits - usual) * settings.margin)


def _of_odd_machines(statistics: Array, machine: Array) -> Array:
    """The rows of machines that stand far out from the rest of a fleet.

    They may not have been healthy at all, and one or two of them would set the limit for all.
    """
    if len(np.unique(machine)) < _LEAST_FLEET:
        return np.zeros(len(machine), bool)
    usual, high = np.quantile(statistics, [0.5, 0.9], axis=0)
    worst = pd.Series(ratio(statistics - usual, high - usual, 0.0).max(axis=1))
    level = np.log(worst.groupby(machine).quantile(0.9).clip(lower=0.1))
    excess = level - level.median()
    return np.isin(machine, level.index[excess > _ODD * excess.abs().median()])


def upper_quantile(scores: Array, rate: float) -> float:
    """What `rate` of the scores exceed. Where too few do, an exponential tail is assumed."""
    reliable = min(_LEAST_EXCEEDING / len(scores), 0.05)
    if rate >= reliable:
        return float(np.quantile(scores, 1 - rate))
    body, tail = np.quantile(scores, [1 - 10 * reliable, 1 - reliable])
    return float(tail + (tail - body) * np.log10(reliable / rate))
