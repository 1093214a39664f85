"""Fitting the control charts, with one false alarm rate for all, set on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forewarn.alarms.policy import Policy
from forewarn.analyses.health.chart_monitor import Profile
from forewarn.analyses.health.charts import (
    WINDOW,
    Charted,
    NormalModel,
    chart,
    charts_for,
    distances,
    impute,
)
from forewarn.analyses.health.fit_model import Plan, fit_model, shrunk_covariance
from forewarn.analyses.health.healthy_rows import BLOCKS, HealthyRows
from forewarn.analyses.health.wander import BRIEF_ROWS, BRIEF_SECONDS, wander_covariances
from forewarn.core.arrays import Array, evenly, mean_and_scale, ratio, varying
from forewarn.features.memory import Memory
from forewarn.features.windows import window_sum

_CONSTANT_TOLERANCE = 1e-4  # of its value: a sensor that never moved may not move by more
_SHIFT_VARIANCE_BOUNDS = (0.1, 0.5)
_TAIL_ROWS = 20  # beyond the quantile by which the charts are made comparable
_LEAST_FLEET = 10
_ODD = 6  # median absolute deviations, which is about four standard deviations
_LEAST_EXCEEDING = 4  # beyond a quantile that is read off rather than extrapolated
_MOST_OPTIMISM = 4  # held-out statistics over fitted ones
_LEAST_WINDOW_ROWS = (BLOCKS + 1) * WINDOW  # with fewer, no window is wholly held out
_NEVER = 1e12
_SAMPLED_ROWS = 3_000
_LEAST_LENIENCY_ROWS = 1_500  # fewer do not show one sensor's tail
_STRAYS = 1.5  # times the typical sensor's tail
_MOST_LENIENCY = 25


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


def fit_profile(rows: HealthyRows, block: Array, settings: ChartSettings) -> Profile:
    """Each `block` of rows is held out in turn to set the limits."""
    centre, scale = _centre_and_scale(rows.values)
    complete = replace(rows, values=_completed((rows.values - centre) / scale))
    instrument = np.diag((settings.instrument_error / scale).clip(max=0.5) ** 2)
    seen_wander, unseen_wander = _wander(complete, settings)
    plan = Plan.from_rows(complete, settings.series, instrument, seen_wander)

    def fitted(part: HealthyRows, plan: Plan) -> NormalModel:
        model = fit_model(part, plan)
        return replace(model, centre=centre + scale * model.centre, scale=scale)

    joint, by_sensor = [], []
    for held in (block == number for number in np.unique(block)):
        with_past = window_sum(held[::-1].astype(float), WINDOW)[::-1] > 0
        charted = _charted(fitted(complete.take(~held), plan), rows.take(with_past))
        joint.append(charted.joint[held[with_past]])
        by_sensor.append(charted.by_sensor[held[with_past]])
    leniency = _leniency(np.concatenate(by_sensor))
    held_out = distances(np.concatenate(joint), np.concatenate(by_sensor), leniency)
    held_out = held_out[np.argsort(np.argsort(block, kind="stable"))]

    # Had the folds allowed for what no row shows, lower limits would take that allowance back.
    model = fitted(complete, replace(plan, wander=seen_wander + unseen_wander))
    charted = _charted(model, rows.thinned(_SAMPLED_ROWS))
    seen = np.quantile(distances(charted.joint, charted.by_sensor, leniency), 0.995, axis=0)
    # One odd block must not blind the monitor, now that the final model has learned it.
    ceiling = _MOST_OPTIMISM * np.maximum(seen, np.median(held_out, axis=0))
    return Profile(model, leniency, *_limits(np.minimum(held_out, ceiling), rows, settings))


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


def _wander(rows: HealthyRows, settings: ChartSettings) -> tuple[Array, Array]:
    """The covariance to allow for wander that the rows show, and that they are too brief to."""
    if not settings.series:
        return np.zeros(1), np.zeros(1)
    brevity, values = min(BRIEF_ROWS / len(rows), 1) ** 2, rows.values
    if settings.dated:
        brevity *= min(BRIEF_SECONDS / max(np.ptp(rows.time), 1), 1)
        values = values[np.argsort(rows.time, kind="stable")]
    seen, if_brief = wander_covariances(values)
    return (1 - brevity) * seen, brevity * (seen + if_brief)


def _charted(model: NormalModel, rows: HealthyRows) -> Charted:
    memory = rows.memory() if model.dynamics else Memory([], len(rows))
    return chart([model], np.zeros(len(rows), int), rows.values, memory)


def _leniency(held_out: Array) -> Array:
    """A sensor that strays far more than most gets more room, so that the rest need not."""
    if len(held_out) < _LEAST_LENIENCY_ROWS:
        return np.ones(held_out.shape[1:])
    tail = np.quantile(held_out[evenly(len(held_out), _SAMPLED_ROWS)], 0.99, axis=0)
    typical = np.median(
        np.where(tail > 0, tail, tail.max(axis=1, keepdims=True)), axis=1, keepdims=True
    )
    return ratio(tail, _STRAYS * typical, 1.0).clip(1, _MOST_LENIENCY)


def _limits(held_out: Array, rows: HealthyRows, settings: ChartSettings) -> tuple[Array, Array]:
    """Each chart's usual value, and how far above it the chart alarms.

    The charts are put on one scale, and given the level at which any of them alarms at the rate.
    """
    usable = rows.past_warm_up(WINDOW)
    usable[usable] = ~_of_odd_machines(held_out[usable], rows.machine[usable])
    usual = np.median(held_out[usable], axis=0)
    tail = np.clip(_TAIL_ROWS / usable.sum(), min(settings.rate / 2, 0.1), 0.1)
    spread = np.maximum(np.quantile(held_out[usable], 1 - tail, axis=0) - usual, 0.01 * usual)
    spread[spread <= 0] = 1
    charts = charts_for(settings.series)
    if len(rows) < _LEAST_WINDOW_ROWS:
        spread[[chart.window > 1 for chart in charts]] = _NEVER

    worst = ((held_out - usual) / spread).max(axis=1)
    worst = settings.policy.sustained(worst)[usable].clip(0)
    level = max(upper_quantile(worst, settings.rate), 0.1)
    # A shift smaller than the training rows could have shown to be healthy is not worth an alarm.
    least_shift = np.clip(BRIEF_ROWS / len(rows), *_SHIFT_VARIANCE_BOUNDS)
    windows = np.array([chart.window if chart.kind == "mean" else 0 for chart in charts])
    limits = np.sqrt((usual + level * spread) ** 2 + least_shift * windows)
    return usual, (limits - usual) * settings.margin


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
