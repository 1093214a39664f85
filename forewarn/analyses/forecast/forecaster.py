"""The forecaster and its warning, as they are deployed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast.predictors import Predictor
from forewarn.analyses.forecast.states import States, describe
from forewarn.analyses.forecast.windows import Grid, Recent, line_through
from forewarn.core.arrays import Array, ratio
from forewarn.features.batch import Batch
from forewarn.scoring.model import Alarm, Assessment

CAUSES = [
    "is past its limit",
    "is forecast to pass its limit",
    "is in a state that has led to its limit",
    "is trending to its limit",
]
_KNOTS = 4
_CELLS_PER_PASS = 2_000_000
_FAR = 10  # windows: a time to the limit beyond this is not worth stating


def knots(ahead: int) -> Array:
    """The steps that models predict. Those between are interpolated."""
    return np.unique(np.linspace(0, ahead, _KNOTS).round().clip(1).astype(int))


@cache
def interpolation(ahead: int) -> Array:
    at = knots(ahead)
    return np.array([np.interp(np.arange(1, ahead + 1), at, unit) for unit in np.eye(len(at))])


@dataclass(frozen=True)
class Signal:
    """Inside, the signal is turned so that up is always towards the limit."""

    name: str
    columns: list[int]  # the signal's, then those of the other inputs
    sign: float
    limit: float  # turned

    def turned(self, values: Array) -> Array:
        turned = values[:, self.columns]
        turned[:, 0] *= self.sign
        return turned


@dataclass(frozen=True)
class Familiar:
    """The range of the training inputs and changes. Models are not trusted outside it."""

    inputs: Array  # lowest, typical and highest
    changes: Array  # lowest and highest

    def clipped(self, inputs: Array) -> Array:
        low, typical, high = self.inputs
        return np.where(np.isnan(inputs), typical, inputs.clip(low, high))

    def every_step(self, changes: Array, ahead: int) -> Array:
        return changes.clip(*self.changes) @ interpolation(ahead)

    def trust(self, level: Array) -> Array:
        """1 within the levels seen, fading to 0 at half of their range beyond."""
        low, _, high = self.inputs[:, 0]
        beyond = np.maximum(level - high, low - level).clip(0)
        return (1 - 2 * beyond / max(high - low, 1e-30)).clip(0)


@dataclass(frozen=True)
class Outlook:
    rows: Array
    reading: Array
    path: Array  # rows × steps ahead
    unrest: Array  # what the interval scales with
    state: Array  # of the lookback and the forecast together
    history: Array  # slope and median of the last window, without a forecast
    trend_steps: Array  # until the last window's trend meets the limit


@dataclass(frozen=True)
class Forecaster:
    name: str
    signal: Signal
    grid: Grid
    predictor: Predictor
    familiar: Familiar
    calm: float = 1.0  # the usual unrest
    interval: Array = field(default_factory=lambda: np.zeros((2, 1)))  # errors per unrest, by step
    states: States = field(default_factory=States)
    notice: float = 0  # steps: a trend that meets the limit sooner warns
    policy: Policy = field(default_factory=Policy)

    @property
    def columns(self) -> list[str]:
        return ["forecast", "forecast_low", "forecast_high", "time_to_limit"]

    @property
    def alarm(self) -> Alarm:
        return Alarm("warning", "warning_reason", self.policy)

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        timed = np.column_stack([batch.time, self.signal.turned(batch.values)])
        recent = batch.window("forecast", timed, self.grid.reach)
        # One time axis, on which a gap stands before each machine and wherever nothing was read.
        steps = np.diff(recent.values[:, 0], prepend=np.nan)
        steps[recent.starts] = np.nan
        times = np.nan_to_num(steps, nan=2 * self.grid.max_gap).cumsum()
        new = np.arange(len(times))[recent.new]
        figures, cause = np.full((5, len(batch)), np.nan), np.zeros(len(batch), int)
        for outlook in self.outlooks(times, recent.values[:, 1:], new):
            at, causes = np.searchsorted(new, outlook.rows), self.causes(outlook)
            ends = [path[:, -1] for path in self.band(outlook)]
            figures[:, at] = *ends, self.time_to_limit(outlook), causes.any(axis=1) - 0.5
            cause[at] = np.where(causes.any(axis=1), causes.argmax(axis=1), -1)
        texts = [f"{self.signal.name} {text}" for text in [*CAUSES, "was just warned of"]]
        return Assessment(
            dict(zip(self.columns, figures, strict=False)),
            figures[-1],
            lambda on: [np.array(texts, object)[cause[on]]],
        )

    def outlooks(self, times: Array, values: Array, rows: Array) -> Iterator[Outlook]:
        """For `rows` of turned values, in passes of bounded memory."""
        size = max(_CELLS_PER_PASS // (self.grid.gathered * values.shape[1]), 1)
        rows = rows[~np.isnan(values[rows, 0])]
        for start in range(0, len(rows), size):
            own = rows[start : start + size]
            yield self._outlook(own, self.grid.recent(times, values, own))

    def _outlook(self, rows: Array, recent: Recent) -> Outlook:
        grid, last, smooth = self.grid, recent.last[:, 0], recent.smooth[:, 0]
        changes = self.predictor.predict(self.familiar.clipped(grid.inputs(recent)))
        modelled = last[:, None] + self.familiar.every_step(changes, grid.ahead)
        # At levels never seen, the trend carries on for as far as it is a straight line.
        slope, end, straightness = line_through(smooth)
        trending = last[:, None] + np.outer(slope * straightness, np.arange(1, grid.ahead + 1))
        trust = self.familiar.trust(smooth[:, -1])[:, None]
        path = trust * modelled + (1 - trust) * trending
        return Outlook(
            rows,
            last,
            path,
            self.calm + smooth.std(axis=1),
            self.states.of(describe(np.hstack([smooth[:, -grid.lookback :], path]))),
            describe(smooth),
            ratio((self.signal.limit - end).clip(0), slope.clip(0), np.inf),
        )

    def causes(self, outlook: Outlook) -> Array:
        """Rows × CAUSES: which of them call for a warning."""
        return np.column_stack(
            [
                outlook.reading >= self.signal.limit,
                outlook.path.max(axis=1) >= self.signal.limit,
                np.isin(outlook.state, self.states.dangerous),
                outlook.trend_steps < self.notice,
            ]
        )

    def time_to_limit(self, outlook: Outlook) -> Array:
        """By the forecast, else by the trend; NaN where the signal is not heading there."""
        past = np.column_stack([outlook.reading, outlook.path]) >= self.signal.limit
        steps = np.where(past.any(axis=1), past.argmax(axis=1), outlook.trend_steps)
        return np.where(steps < _FAR * self.grid.window, steps * self.grid.step, np.nan)

    def band(self, outlook: Outlook) -> tuple[Array, Array, Array]:
        """The forecast and the ends of its interval, in the signal's own direction."""
        ends = self.signal.sign * (outlook.path + self.interval[:, None] * outlook.unrest[:, None])
        return self.signal.sign * outlook.path, ends.min(axis=0), ends.max(axis=0)
