"""The training rows, as the forecast and the warning are learned from them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast import params
from forewarn.analyses.forecast.crossing import Crossing
from forewarn.analyses.forecast.forecaster import Signal
from forewarn.analyses.forecast.record import Record
from forewarn.analyses.forecast.windows import Grid
from forewarn.analyses.prepared import PreparedData
from forewarn.core import limits
from forewarn.core.arrays import Array, varying
from forewarn.core.clock import Clock
from forewarn.core.errors import ForewarnError, UnsupportedError
from forewarn.core.params import Alarm
from forewarn.dataset.split import Folds
from forewarn.sources.names import require

LEAST_UPSETS = 3  # fewer may be luck, so nothing is concluded from them
_HORIZON_WINDOWS = (2, 20)  # the shortest horizon and the longest
_HORIZON_PER_CLIMB = 0.3  # of the time that the signal takes from half way to the limit
_NOISE_READINGS = 24
_SIGMAS_PER_MEDIAN_ERROR = 1.48
_LEAST_CALM = 0.05  # share of the rows that must be clear of upsets


@dataclass(frozen=True)
class Training:
    """Each array has a row for each of the record's."""

    signal: Signal
    record: Record
    crossing: Crossing  # not yet calibrated
    rows: pd.DataFrame  # as ingested, without the sensors
    folds: Folds
    values: Array  # the turned signal and the other inputs
    course: Array  # `Crossing.course`
    evidence: Array  # `Crossing.trend_evidence`
    retreating: Array

    @classmethod
    def from_data(cls, data: PreparedData, settings: params.Forecast, alarm: Alarm) -> Self:
        """From a sample of bounded size. Nothing in it has seen a test row."""
        schema = data.dataset.schema
        if not schema.series:
            raise UnsupportedError("the rows are snapshots. Set data.time or data.series.")
        grid, table = _grid(schema.clock, settings), data.sample()
        sides = data.split.sides(table)
        valid = np.full((len(table), len(schema.sensors)), np.nan)
        for batch in data.batches(table, sides.train):
            valid[batch.rows] = batch.sensors
        rows, valid = table.drop(columns=schema.sensors)[sides.train], valid[sides.train]
        signal = _signal(valid, schema.sensors, settings)
        values = signal.turned(valid)
        shortest = _HORIZON_WINDOWS[0] * grid.window * grid.step
        record = Record.from_rows(rows, values[:, 0], signal.limit, grid, shortest, Policy())
        crossing = _crossing(record, signal)
        horizon = crossing.horizon * grid.step
        record = replace(record, horizon=horizon, policy=Policy.from_params(alarm, schema, horizon))
        course, evidence = np.zeros((2, len(table), 3))
        retreating = np.zeros(len(table), bool)
        for batch in data.batches(table, sides.train):
            readings = signal.sign * batch.sensors[:, signal.columns[0]]
            trend = crossing.follow(batch.memory, readings, batch.elapsed / grid.step)
            course[batch.rows] = crossing.course(trend, grid.ahead)
            evidence[batch.rows] = crossing.trend_evidence(trend)
            retreating[batch.rows] = trend.retreating
        followed = (part[sides.train] for part in (course, evidence, retreating))
        return cls(signal, record, crossing, rows, sides.folds.take(sides.train), values, *followed)

    def with_inputs(self, kept: list[int]) -> Self:
        """With only these columns of `values`, of which the first must be the signal."""
        signal = replace(self.signal, columns=[self.signal.columns[at] for at in kept])
        return replace(self, signal=signal, values=self.values[:, kept])


def _grid(clock: Clock, settings: params.Forecast) -> Grid:
    lookback, ahead, span, gap = (
        clock.readings(getattr(settings, key), f"forecast.{key}")
        for key in ("lookback", "ahead", "smoothing", "max_gap")
    )
    grid = Grid(clock.step, lookback, ahead, span, (gap + 0.5) * clock.step)
    remedy = "Shorten forecast.lookback and forecast.ahead, or export coarser data."
    limits.require_within(grid.gathered, limits.FORECAST_STEPS, "steps in a window", remedy)
    return grid


def _signal(values: Array, sensors: list[str], settings: params.Forecast) -> Signal:
    name, limit = require(str(settings.signal), sensors, "forecast.signal"), settings.limit or 0
    readings = values[:, sensors.index(name)]
    if np.isnan(readings).all():
        raise ForewarnError(f"forecast.signal '{name}' has no training readings. Name another.")
    if settings.direction == "auto":
        sign = -1.0 if limit < np.nanmedian(readings) else 1.0
    else:
        sign = -1.0 if settings.direction == "down" else 1.0
    if settings.inputs is None:
        others = [sensors[at] for at in np.flatnonzero(varying(values))]
    else:
        others = [require(other, sensors, "forecast.inputs") for other in settings.inputs]
    columns = [sensors.index(sensor) for sensor in dict.fromkeys([name, *others])]
    return Signal(name, columns, sign, sign * limit)


def _crossing(record: Record, signal: Signal) -> Crossing:
    """The signal's typical value and noise between upsets, and the horizon that suits it."""
    calm = ~record.aftermath & ~np.isnan(record.signal)
    if calm.mean() < _LEAST_CALM:
        raise ForewarnError(
            f"{signal.name} hardly ever stays within {signal.sign * signal.limit:g}, "
            "so there is nothing to warn of. Check forecast.limit and forecast.direction."
        )
    typical = float(np.median(record.signal[calm]))
    span, level = signal.limit - typical, record.level(_NOISE_READINGS)
    noise = _SIGMAS_PER_MEDIAN_ERROR * np.median(np.abs(record.signal - level)[calm])
    horizon = _horizon(record, low=~(level > typical + span / 2))
    return Crossing(typical, span, float(noise / span), horizon)


def _horizon(record: Record, low: Array) -> float:
    """In steps. It is longer for a slow climb, whose noise blurs the moment of crossing."""
    shortest, longest = (windows * record.grid.window for windows in _HORIZON_WINDOWS)
    if len(record.upsets) < LEAST_UPSETS:
        return float(shortest)
    low = low | (np.diff(record.life, prepend=-1) != 0)
    last_low = np.maximum.accumulate(np.where(low, record.times, 0))
    climbs = (record.times - last_low)[record.upsets[:, 0]] / record.grid.step
    return float(np.clip(round(_HORIZON_PER_CLIMB * np.median(climbs)), shortest, longest))
