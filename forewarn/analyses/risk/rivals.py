"""What the model has to beat: policies that need no sensors, and a limit on one sensor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline
from forewarn.alarms.ranking import average_precision
from forewarn.alarms.replacement import Costs, LifeTable, Replacement, tune_replacements
from forewarn.core.arrays import Array, at_random
from forewarn.dataset.dataset import LABEL, LEFT, LIFE, TIME, Dataset
from forewarn.models.problem import Problem

_SHORTLIST = 3
_CUTS = 60
_LEAST_FAILURES_BY_AGE = 4
_MOST_LIVES = 3_000


@dataclass(frozen=True)
class Signal:
    """One feature on the training rows, turned so that higher is worse."""

    column: int
    sign: int
    values: Array


@dataclass(frozen=True)
class SensorLimit:
    """An alarm while `sign` times one feature reaches `level`."""

    column: int
    sign: int
    level: float

    def excess(self, matrix: Array) -> Array:
        """For each row of features: 0 or more at the limit."""
        return self.sign * matrix[:, self.column] - self.level

    def text(self, names: list[str]) -> str:
        """As a condition."""
        return f"{names[self.column]} {'≥' if self.sign > 0 else '≤'} {self.sign * self.level:.4g}"


@dataclass(frozen=True)
class Rivals:
    """Each at the setting that cost least on the training rows."""

    limit: SensorLimit | None
    inspect_from: float | None  # the age from which a machine is inspected as if in alarm
    replacements: list[Replacement]
    age_band: float | None  # of the life table that they were tuned on


def likeliest_signals(whole: Problem, plain: Array) -> list[Signal]:
    """Those of the `plain` features that rank the failures best."""
    problem = whole.sampled(whole.settings.max_rows)

    def precision(choice: tuple[int, int]) -> float:
        values = np.nan_to_num(choice[1] * problem.matrix[:, choice[0]], nan=-np.inf)
        return average_precision(problem.label, values, problem.weight)

    choices = [(int(column), sign) for column in np.flatnonzero(plain) for sign in (1, -1)]
    best = sorted(choices, key=precision, reverse=True)[:_SHORTLIST]
    return [Signal(column, sign, sign * whole.matrix[:, column]) for column, sign in best]


def tune_rivals(
    rows: pd.DataFrame,
    dataset: Dataset,
    timeline: Timeline,
    signals: list[Signal],
    costs: Costs,
    most_time: float,
) -> Rivals:
    """`timeline` and `signals` are of these rows. A limit may be on for `most_time` at most."""
    limits = [
        (*_cheapest_cut(timeline, timeline.sustained(signal.values), costs, most_time), signal)
        for signal in signals
    ]
    _, level, signal = min(limits, key=lambda found: found[0], default=(0, np.inf, None))
    limit = SensorLimit(signal.column, signal.sign, level) if signal and level < np.inf else None
    if not dataset.horizon:
        return Rivals(limit, None, [], None)
    _, age = _cheapest_cut(timeline, ages(rows, dataset), costs, most_time=1)
    _, table = life_table(rows, dataset)
    by_age = table.failures.sum() >= _LEAST_FAILURES_BY_AGE
    replacements = tune_replacements(table.pooled(), costs)[1:] if by_age else []
    return Rivals(limit, age if age < np.inf else None, replacements, table.band)


def ages(rows: pd.DataFrame, dataset: Dataset) -> Array:
    """Each row's age. Where a life's start is not known, it counts from its first reading."""
    starts = dataset.lives["start"].fillna(dataset.lives["first_reading"])
    return rows[TIME].to_numpy() - starts.loc[rows[LIFE]].to_numpy()


def life_table(
    rows: pd.DataFrame, dataset: Dataset, band: float | None = None, unseen: Array | None = None
) -> tuple[Array, LifeTable]:
    """Of the lives whose start is known, as far as these rows show them, and each one's last row.

    `unseen` are lives that failed in a gap of the readings.
    """
    life, age = rows[LIFE].to_numpy(), ages(rows, dataset)
    last = np.flatnonzero(np.diff(life, append=-1) != 0)
    first = np.r_[0, last[:-1] + 1]
    known = np.flatnonzero(dataset.lives["start_known"].loc[life[last]])
    first, last = first[at_random(known, _MOST_LIVES)], last[at_random(known, _MOST_LIVES)]
    failed = (rows[LABEL].to_numpy()[last] == 1) | np.isin(
        life[last], [] if unseen is None else unseen
    )
    # A healthy label says that the machine ran for another horizon.
    end = age[last] + np.where(failed, rows[LEFT].to_numpy()[last], dataset.horizon or 0)
    return last, LifeTable.by_life(end, failed, age[first], band)


def _cheapest_cut(
    timeline: Timeline, sustained: Array, costs: Costs, most_time: float
) -> tuple[float, float]:
    """The least cost and its threshold, which is infinite if no alarm is cheapest."""
    sustained = np.where(np.isnan(sustained), -np.inf, sustained)
    cuts = timeline.cuts(sustained, _CUTS)
    cuts = np.r_[np.inf, cuts[cuts > timeline.level_exceeded(sustained, most_time)]]
    counts = timeline.counts_at(sustained, cuts)
    cost = costs.total(*(counts[name].to_numpy() for name in ("caught", "missed", "false_alarms")))
    return float(cost.min()), float(cuts[cost.argmin()])
