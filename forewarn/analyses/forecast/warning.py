"""The early warning, as it is deployed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast.crossing import Crossing
from forewarn.analyses.forecast.forecaster import Forecaster, Outlook
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.windows import window_mean
from forewarn.scoring.model import Alarm, Assessment

_FORECAST_COLUMNS = ["forecast", "forecast_low", "forecast_high", "time_to_limit"]
_FAR = 10  # windows: a time to the limit by one window's line is not worth stating beyond this


@dataclass
class Signs:
    """What a warning may rest on, with one number for each row, in the turned signal's unit."""

    reading: Array
    level: Array  # the mean of the last few readings, which is all that a level alarm sees
    peak: Array  # of the forecast
    forecast_steps: Array  # until the forecast passes the limit; infinite if it does not
    line_steps: Array
    state: Array
    likely: Array  # the chance of crossing has reached its threshold, and has not fallen away

    @classmethod
    def before_forecasts(cls, reading: Array, level: Array) -> "Signs":
        """As if nothing were to change."""
        never, nothing = np.full(len(reading), np.inf), np.zeros(len(reading), int)
        return cls(reading, level, level.copy(), never, never.copy(), nothing, nothing > 0)

    def add(self, rows: Array, outlook: Outlook, limit: float) -> None:
        """Takes in the forecasts that were made at these rows."""
        past = outlook.path >= limit
        self.peak[rows] = outlook.path.max(axis=1)
        self.forecast_steps[rows] = np.where(past.any(axis=1), 1 + past.argmax(axis=1), np.inf)
        self.line_steps[rows], self.state[rows] = outlook.line_steps, outlook.state


@dataclass(frozen=True)
class Triggers:
    """What calls for a warning, besides a reading past the limit. By default nothing does."""

    forecast: bool = False  # a forecast that passes the limit
    states: list[int] = field(default_factory=list)  # the dangerous ones
    chance: float | None = None  # of crossing within the horizon
    level: float | None = None  # turned
    notice: float = 0  # steps: the last window's line meets the limit sooner

    def causes(self, signs: Signs, limit: float) -> dict[str, Array]:
        """By its wording, the rows at which each cause holds. The most telling comes first."""
        return {
            "is past its limit": signs.reading >= limit,
            "is forecast to pass its limit": self.forecast & (signs.peak >= limit),
            "is in a state that has led to its limit": np.isin(signs.state, self.states),
            "is trending to its limit": signs.likely | (signs.line_steps < self.notice),
            "is near its limit": signs.level >= (np.inf if self.level is None else self.level),
        }

    def votes(self, signs: Signs, limit: float) -> Array:
        """0.5 where any cause holds, -0.5 where none does, and NaN where there is no reading."""
        called = np.any(list(self.causes(signs, limit).values()), axis=0)
        return np.where(np.isnan(signs.reading), np.nan, called - 0.5)


@dataclass(frozen=True)
class WarningModel:
    """A forecast, a chance of crossing, and what makes either a warning."""

    forecaster: Forecaster
    crossing: Crossing | None  # without it there is no chance, and the time follows one window
    triggers: Triggers
    policy: Policy

    @property
    def columns(self) -> list[str]:
        """`time_to_limit` is in the clock's units."""
        return [*_FORECAST_COLUMNS, "chance_of_limit"] if self.crossing else _FORECAST_COLUMNS

    @property
    def alarm(self) -> Alarm:
        """On while k of the last n readings call for it."""
        return Alarm("warning", "warning_reason", self.policy)

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        """A row without the signal is not judged."""
        signal, grid, crossing = self.forecaster.signal, self.forecaster.grid, self.crossing
        values = signal.turned(batch.values)
        if crossing is None:
            signs, band = self._forecast(batch, values, None)
            steps = np.where(np.isinf(signs.forecast_steps), signs.line_steps, signs.forecast_steps)
            steps, chances = np.where(steps < _FAR * grid.window, steps, np.nan), []
        else:
            trend = crossing.follow(batch.memory, values[:, 0], batch.elapsed / grid.step)
            signs, band = self._forecast(batch, values, crossing.course(trend, grid.ahead))
            evidence = crossing.evidence(crossing.trend_evidence(trend), signs.peak)
            chance = crossing.chance(evidence, trend.retreating)
            if (threshold := self.triggers.chance) is not None:
                signs.likely = crossing.likely(batch.memory, chance, threshold, trend.retreating)
            due = self.triggers.votes(signs, signal.limit) > 0
            beyond = crossing.steps_beyond_forecast(trend, signs.peak, grid.ahead)
            by_forecast = np.minimum(signs.forecast_steps, beyond)
            steps = crossing.steps_left(batch.memory, trend, by_forecast, due)
            chances = [np.where(signs.reading >= signal.limit, 1, chance)]
        time = np.where(signs.reading >= signal.limit, 0, steps * grid.step)
        figures = np.where(np.isnan(signs.reading), np.nan, [*band, time, *chances])
        return Assessment(
            dict(zip(self.columns, figures, strict=True)),
            self.triggers.votes(signs, signal.limit),
            lambda on: [self._reasons(signs, on)],
        )

    def _forecast(self, batch: Batch, values: Array, course: Array | None) -> tuple[Signs, Array]:
        """The signs that rest on the last window, and `Forecaster.band`."""
        forecaster, grid = self.forecaster, self.forecaster.grid
        recent = batch.window("forecast", np.column_stack([batch.time, values]), grid.reach)
        # One time axis, on which a gap stands before each machine and wherever nothing was read.
        steps = np.diff(recent.values[:, 0], prepend=np.nan)
        steps[recent.starts] = np.nan
        times = np.nan_to_num(steps, nan=2 * grid.max_gap).cumsum()
        new = np.arange(len(times))[recent.new]
        level = window_mean(recent.values[:, 1], grid.span)[new]
        signs, band = Signs.before_forecasts(values[:, 0], level), np.full((3, len(new)), np.nan)
        for outlook in forecaster.outlooks(times, recent.values[:, 1:], new, course):
            signs.add(outlook.at, outlook, forecaster.signal.limit)
            band[:, outlook.at] = forecaster.band(outlook)
        return signs, band

    def _reasons(self, signs: Signs, rows: Array) -> Array:
        signal = self.forecaster.signal
        causes = self.triggers.causes(signs, signal.limit)
        texts = [f"{signal.name} {text}" for text in [*causes, "was just warned of"]]
        holds = np.array([*(cause[rows] for cause in causes.values()), np.ones(len(rows), bool)])
        return np.array(texts, object)[holds.argmax(axis=0)]
