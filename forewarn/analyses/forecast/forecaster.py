"""The forecast of a signal's next few steps, with its interval and its state."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from forewarn.analyses.forecast.predictors import Predictor
from forewarn.analyses.forecast.states import States, slope_and_median
from forewarn.analyses.forecast.windows import Grid, Recent, line_through
from forewarn.core.arrays import Array, ratio

_KNOTS = 4
_TREND_DOUBT = 0.5  # the interval widens by this share where the trend stands in for the model
_CELLS_PER_PASS = 400_000


def knots(ahead: int) -> Array:
    """The steps that models predict. Those between are interpolated."""
    return np.unique(np.linspace(0, ahead, _KNOTS).round().clip(1).astype(int))


@cache
def interpolation(ahead: int) -> Array:
    """Knots × steps: the weights that give every step from the knots."""
    at = knots(ahead)
    return np.array([np.interp(np.arange(1, ahead + 1), at, unit) for unit in np.eye(len(at))])


@dataclass(frozen=True)
class Signal:
    """Inside, the signal is *turned* so that up is always towards the limit."""

    name: str
    columns: list[int]  # the signal's, then those of the other inputs
    sign: float
    limit: float  # turned

    def turned(self, values: Array) -> Array:
        """Rows × `columns`, from rows × sensors."""
        turned = values[:, self.columns]
        turned[:, 0] *= self.sign
        return turned


@dataclass(frozen=True)
class TrainingRange:
    """The range of the training inputs and changes. Models are not trusted outside it."""

    inputs: Array  # 3 × inputs: lowest, typical and highest
    changes: Array  # 2 × knots: lowest and highest

    def clipped(self, inputs: Array) -> Array:
        """Within the range, and typical where missing."""
        low, typical, high = self.inputs
        return np.where(np.isnan(inputs), typical, inputs.clip(low, high))

    def every_step(self, changes: Array, ahead: int) -> Array:
        """Rows × steps, from a model's rows × knots."""
        return changes.clip(*self.changes) @ interpolation(ahead)

    def trust(self, level: Array) -> Array:
        """1 within the levels seen, fading to 0 at half of their range beyond."""
        low, _, high = self.inputs[:, 0]
        beyond = np.maximum(level - high, low - level).clip(0)
        return (1 - 2 * beyond / max(high - low, 1e-30)).clip(0)


@dataclass(frozen=True)
class Outlook:
    """The forecast from some rows, in the turned signal's unit."""

    at: Array  # which of the rows that were asked for
    path: Array  # rows × steps ahead
    spread: Array  # what the interval scales with
    state: Array  # of the lookback and the forecast together
    line_steps: Array  # until the line through the last window meets the limit


@dataclass(frozen=True)
class Forecaster:
    """A model of the signal's change, which gives way to the trend at levels that it never saw."""

    name: str
    signal: Signal
    grid: Grid
    predictor: Predictor
    training_range: TrainingRange
    least_spread: float = 1.0
    interval: Array = field(default_factory=lambda: np.zeros((2, 1)))  # errors per spread, by step
    states: States = field(default_factory=States)

    def outlooks(
        self, times: Array, values: Array, rows: Array, course: Array | None
    ) -> Iterator[Outlook]:
        """For those of `rows` that have a signal, in passes of bounded memory.

        `values` are turned. `course` holds the trend's level, slope and noise at each of `rows`;
        without it, those of the last window serve.
        """
        size = max(_CELLS_PER_PASS // (self.grid.gathered * values.shape[1]), 1)
        readable = np.flatnonzero(~np.isnan(values[rows, 0]))
        for start in range(0, len(readable), size):
            at = readable[start : start + size]
            recent = self.grid.recent(times, values, rows[at])
            yield self._outlook(at, recent, None if course is None else course[at])

    def _outlook(self, at: Array, recent: Recent, course: Array | None) -> Outlook:
        grid, last, smooth = self.grid, recent.last[:, 0], recent.smooth[:, 0]
        changes = self.predictor.predict(self.training_range.clipped(grid.inputs(recent)))
        modelled = last[:, None] + self.training_range.every_step(changes, grid.ahead)
        line_slope, line_end, straightness = line_through(smooth)
        trust = self.training_range.trust(smooth[:, -1])[:, None]
        if course is None:
            level, slope, noise = last, line_slope * straightness, smooth.std(axis=1)
        else:
            level, slope, noise = course.T
            noise = noise * (1 + _TREND_DOUBT * (1 - trust[:, 0]))
        trending = level[:, None] + np.outer(slope, np.arange(1, grid.ahead + 1))
        path = trust * modelled + (1 - trust) * trending
        return Outlook(
            at,
            path,
            self.least_spread + noise,
            self.states.assign(slope_and_median(np.hstack([smooth[:, -grid.lookback :], path]))),
            ratio((self.signal.limit - line_end).clip(0), line_slope.clip(0), np.inf),
        )

    def band(self, outlook: Outlook) -> Array:
        """3 × rows: the end of the forecast and of its interval, in the signal's own direction."""
        end = outlook.path[:, -1]
        bounds = self.signal.sign * (end + self.interval[:, -1:] * outlook.spread)
        return np.array([self.signal.sign * end, bounds.min(axis=0), bounds.max(axis=0)])
