"""A signal's record on one side of the split: its future, its upsets, and how a warning fares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from forewarn.alarms.events import Outcomes, Timeline
from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast.windows import Grid
from forewarn.core.arrays import Array, runs
from forewarn.dataset.dataset import LIFE, TIME
from forewarn.features.windows import window_mean

_MOST_UNSETTLED = 0.25  # share of a life that is left out because its record ends


@dataclass(frozen=True)
class Record:
    """Rows in order of life and time. An *upset* is a stay past the limit."""

    grid: Grid
    limit: float  # turned
    horizon: float  # in the clock's units: a warning this soon before an upset has caught it
    policy: Policy
    times: Array  # on one axis, with a gap between lives
    life: Array
    signal: Array  # turned

    @classmethod
    def from_rows(
        cls,
        rows: pd.DataFrame,
        signal: Array,
        limit: float,
        grid: Grid,
        horizon: float,
        policy: Policy,
    ) -> Self:
        """From ingested rows, and the turned signal at each."""
        life, apart = rows[LIFE].to_numpy(), grid.max_gap + 4 * grid.gathered * grid.step
        steps = np.where(np.diff(life) == 0, np.diff(rows[TIME].to_numpy()), apart)
        return cls(grid, limit, horizon, policy, np.append(0, steps.cumsum()), life, signal)

    def future(self, rows: Array, steps: Array | None = None) -> Array:
        """Rows × steps: the signal at these steps ahead, or at each step of the forecast."""
        steps = np.arange(1, self.grid.ahead + 1) if steps is None else steps
        return self.signal[self.grid.positions(self.times, rows, steps)]

    def level(self, readings: int) -> Array:
        """The mean of each row's last so many readings within its life."""
        return np.concatenate(
            [window_mean(self.signal[life], readings) for life in runs(self.life)]
        )

    @cached_property
    def whole_ahead(self) -> Array:
        """Which rows' future is there, with no gap and no missing signal."""
        rows, grid = np.arange(len(self.times)), self.grid
        end = grid.positions(self.times, rows, np.array([grid.ahead]))[:, 0]
        reached = self.times[end] >= self.times + (grid.ahead - 0.5) * grid.step
        missing = np.append(0, np.isnan(self.signal).cumsum())
        unbroken = grid.segment_starts(self.times)[end] <= rows
        return reached & unbroken & (missing[end + 1] == missing[rows])

    @cached_property
    def upsets(self) -> Array:
        """Upsets × 2: the first and last row. Stays within a horizon of each other are one."""
        past = np.flatnonzero(self.signal >= self.limit)
        later = np.diff(self.times[past], prepend=-np.inf) > self.horizon
        upset = np.cumsum(later | (np.diff(self.life[past], prepend=-1) != 0))
        return np.array([past[run][[0, -1]] for run in runs(upset)], int).reshape(-1, 2)

    @cached_property
    def _upsets_begun(self) -> Array:
        """How many upsets began at or before each row, which is also the next one's number."""
        return np.searchsorted(self.upsets[:, 0], np.arange(len(self.times)), side="right")

    @cached_property
    def left(self) -> Array:
        """The time until the life's next upset; infinite if none follows."""
        starts = self.upsets[:, 0]
        same_life = np.concatenate([self.life[starts], [-1]])[self._upsets_begun] == self.life
        start = np.append(self.times[starts], np.inf)[self._upsets_begun]
        return np.where(same_life, start - self.times, np.inf)

    @cached_property
    def aftermath(self) -> Array:
        """Which rows are in an upset, or within a horizon after it."""
        ends = self.upsets[:, 1]
        same_life = np.concatenate([[-1], self.life[ends]])[self._upsets_begun] == self.life
        end = np.append(-np.inf, self.times[ends])[self._upsets_begun]
        return same_life & (self.times <= end + self.horizon)

    @cached_property
    def counted(self) -> Array:
        """Which rows a warning is right or wrong at.

        Not in an upset's aftermath, nor just before a life's record ends short of the limit: a
        filter that was changed in good time does not show that the warning was false.
        """
        times = pd.Series(self.times).groupby(self.life)
        first, last = times.transform("first").to_numpy(), times.transform("last").to_numpy()
        unsettled = last - self.times < np.minimum(self.horizon, _MOST_UNSETTLED * (last - first))
        return ~self.aftermath & ~(unsettled & np.isinf(self.left))

    def sustained(self, scores: Array) -> Array:
        """As the alarm policy's k of n."""
        return self.policy.sustained_by_life(scores, self.life)

    def timeline(self, rows: Array) -> Timeline:
        """For scores that are already sustained: votes must not leap over the rows left out."""
        left, policy = self.left[rows], Policy(hold_off=self.policy.hold_off)
        upset = np.where(np.isinf(left), -1, self._upsets_begun[rows])
        life, times = self.life[rows], self.times[rows]
        return Timeline(left <= self.horizon, life, times, upset, left, self.horizon, policy)


def tally(outcomes: Outcomes) -> dict[str, float]:
    """A warning's outcomes as the report's columns. The lead is in the clock's units."""
    counts = outcomes.counts
    return {
        "caught": counts.caught,
        "missed": counts.missed,
        "median lead": float(pd.Series(outcomes.lead).dropna().median()),
        "false warnings": counts.false_alarms,
    }
