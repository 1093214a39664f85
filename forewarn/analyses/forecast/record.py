"""A signal's whole record: its future at each reading, and the times that it passed its limit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline
from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast import params
from forewarn.analyses.forecast.forecaster import Signal
from forewarn.analyses.forecast.windows import Grid
from forewarn.core import limits
from forewarn.core.arrays import Array, runs, varying
from forewarn.core.errors import ForewarnError, UnsupportedError
from forewarn.core.params import Alarm
from forewarn.dataset.dataset import ACTIVE, LIFE, TIME, UNIT, Dataset
from forewarn.dataset.split import VALIDATE, Folds, Sides
from forewarn.sources.names import require

_HORIZON_WINDOWS = 2  # a warning within this many windows before the limit has caught it


@dataclass(frozen=True)
class Record:
    """The active rows, on one time axis with a gap between lives."""

    signal: Signal
    grid: Grid
    policy: Policy
    rows: pd.DataFrame  # machine and own time
    times: Array
    life: Array
    values: Array  # turned
    train: Array
    test: Array
    folds: Folds

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame,
        dataset: Dataset,
        split: Sides,
        settings: params.Forecast,
        alarm: Alarm,
    ) -> Self:
        schema, active = dataset.schema, table[ACTIVE].to_numpy()
        if not schema.series:
            raise UnsupportedError("the rows are snapshots. Set data.time or data.series.")
        grid = _grid(dataset, settings)
        signal = _signal(table[split.train], schema.sensors, settings)
        rows = table.loc[active, [UNIT, TIME, LIFE]].reset_index(drop=True)
        life, apart = rows[LIFE].to_numpy(), grid.max_gap + 4 * grid.gathered * grid.step
        steps = np.where(np.diff(life) == 0, np.diff(rows[TIME].to_numpy()), apart)
        return cls(
            signal,
            grid,
            Policy.from_params(alarm, schema, _HORIZON_WINDOWS * grid.window * grid.step),
            rows,
            np.concatenate([[0], steps.cumsum()]),
            life,
            signal.turned(table[schema.sensors].to_numpy(float))[active],
            split.train[active],
            split.test[active],
            split.folds.take(active),
        )

    def future(self, rows: Array) -> Array:
        """The raw signal at each step ahead."""
        at = self.grid.positions(self.times, rows, np.arange(1, self.grid.ahead + 1))
        return self.values[at, 0]

    @cached_property
    def whole_ahead(self) -> Array:
        """Rows whose future is there: no gap, no missing signal, and no other side of the split."""
        rows, grid = np.arange(len(self.times)), self.grid
        end = grid.positions(self.times, rows, np.array([grid.ahead]))[:, 0]
        reached = self.times[end] >= self.times + (grid.ahead - 0.5) * grid.step
        missing = np.concatenate([[0], np.isnan(self.values[:, 0]).cumsum()])
        whole = (grid.segment_starts(self.times)[end] <= rows) & (missing[end + 1] == missing[rows])
        return reached & whole & (self.train == self.train[end])

    @cached_property
    def upsets(self) -> Array:
        """The first and last row of each stay past the limit. Stays that follow closely are one."""
        past = np.flatnonzero(self.values[:, 0] >= self.signal.limit)
        stay = np.cumsum(np.diff(self.times[past], prepend=-np.inf) > self.horizon)
        return np.array([(past[run][0], past[run][-1]) for run in runs(stay)], int).reshape(-1, 2)

    @property
    def horizon(self) -> float:
        return _HORIZON_WINDOWS * self.grid.window * self.grid.step

    @cached_property
    def _ahead(self) -> tuple[Array, Array, Array]:
        """By row: its next upset or -1, the time until it, and whether a warning counts."""
        starts, ends = self.upsets.T
        rows = np.arange(len(self.times))
        # An upset keeps its first readings, so that a warning which comes just late still counts.
        last = np.minimum(starts + self.policy.n - 1, len(rows) - 1)
        event = np.searchsorted(last, rows)
        left = np.append(self.times[starts], np.inf)[event] - self.times
        over = np.append(-np.inf, self.times[ends] + self.horizon)[event]
        same_life = np.append(self.life[starts], -1)[event] == self.life
        counts = (self.times > over) | ~(np.append(-1, self.life[ends])[event] == self.life)
        return np.where(same_life, event, -1), np.where(same_life, left, np.inf), counts

    def counted(self, side: Array) -> Array:
        """Rows at which a warning is right or wrong: not during an upset, nor just after."""
        return np.flatnonzero(side & self._ahead[2])

    def require_calm_rows(self) -> None:
        validated = (self.folds.roles == VALIDATE).any(axis=0)
        if any(len(self.counted(side)) <= self.policy.n for side in (validated, self.test)):
            raise ForewarnError(
                f"{self.signal.name} hardly ever stays within "
                f"{self.signal.sign * self.signal.limit:g}, "
                "so there is nothing to warn of. Check forecast.limit and forecast.direction."
            )

    @cached_property
    def in_upset(self) -> Array:
        return (self._ahead[1] <= self.horizon) | ~self._ahead[2]

    def sustained(self, scores: Array) -> Array:
        return self.policy.sustained_by_life(scores, self.life)

    def timeline(self, rows: Array) -> Timeline:
        """For scores that are already sustained: votes must not leap over the rows left out."""
        event, left = self._ahead[0][rows], self._ahead[1][rows]
        due, policy = left <= self.horizon, Policy(hold_off=self.policy.hold_off)
        return Timeline(due, self.life[rows], self.times[rows], event, left, self.horizon, policy)


def _grid(dataset: Dataset, settings: params.Forecast) -> Grid:
    clock = dataset.schema.clock
    lookback, ahead, span, gap = (
        clock.readings(getattr(settings, key), f"forecast.{key}")
        for key in ("lookback", "ahead", "smoothing", "max_gap")
    )
    grid = Grid(clock.step, lookback, ahead, span, (gap + 0.5) * clock.step)
    remedy = "Shorten forecast.lookback and forecast.ahead, or export coarser data."
    limits.require_within(grid.gathered, limits.FORECAST_STEPS, "steps in a window", remedy)
    return grid


def _signal(train: pd.DataFrame, sensors: list[str], settings: params.Forecast) -> Signal:
    name, limit = require(str(settings.signal), sensors, "forecast.signal"), settings.limit or 0
    if not train[name].count():
        raise ForewarnError(f"forecast.signal '{name}' has no training readings. Name another.")
    down = (
        limit < train[name].median()
        if settings.direction == "auto"
        else settings.direction == "down"
    )
    if settings.inputs is None:
        others = [other for other in sensors if varying(train[other].to_numpy())]
    else:
        others = [require(other, sensors, "forecast.inputs") for other in settings.inputs]
    columns = [sensors.index(own) for own in dict.fromkeys([name, *others])]
    sign = -1.0 if down else 1.0
    return Signal(name, columns, sign, sign * limit)
