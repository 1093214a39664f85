"""One machine's past, thinned to what a chart can show without losing a peak."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from forewarn.core.arrays import Array

POINTS = 600
_GAP_STEPS = 5  # a silence of more than this many of the machine's usual steps is a gap
_MOST_GAPS = 200
_DIGITS = 3  # a column is rounded to a thousandth of its range, or finer


@dataclass(frozen=True)
class History:
    """A machine's rows in order of time. Each array has one number a row, NaN where missing."""

    time: Array
    scores: Mapping[str, Array]
    values: Mapping[str, Array]  # by sensor
    expected: Mapping[str, Array]  # by sensor, for those that a model has an expectation of

    def changed(self, time: Array, change: Callable[[Array], Array]) -> "History":
        """With new times, and `change` applied to every other column."""
        groups = (self.scores, self.values, self.expected)
        return History(time, *({name: change(group[name]) for name in group} for group in groups))

    def at(self, rows: Array, time: Array) -> "History":
        """These rows alone, at these times."""
        return self.changed(time, lambda column: column[rows])

    def followed_by(self, later: "History") -> "History":
        """Both, which must have the same columns."""
        pairs = [(self.scores, later.scores), (self.values, later.values)]
        pairs.append((self.expected, later.expected))
        joined = ({name: np.append(old[name], new[name]) for name in old} for old, new in pairs)
        return History(np.append(self.time, later.time), *joined)


def history_answer(
    machine: str,
    history: History,
    step: float,
    points: int = POINTS,
    repairs: Iterable[float] = (),
    episodes: Iterable[Mapping[str, Any]] = (),
    gaps: list[list[float]] | None = None,
) -> dict[str, Any]:
    """What the page draws, as JSON's types. Give `gaps` if the history is already thinned."""
    if gaps is None:
        gaps = gaps_in(history.time, step)
    longest = sorted(gaps, key=lambda gap: gap[0] - gap[1])[:_MOST_GAPS]
    shown = thinned(history, points)
    expected = {
        name: values for name, values in shown.expected.items() if np.isfinite(values).any()
    }
    return {
        "machine": machine,
        "time": shown.time.tolist(),
        "scores": {name: _rounded(column) for name, column in shown.scores.items()},
        "sensors": {
            name: {
                "values": _rounded(column),
                "expected": _rounded(expected[name]) if name in expected else None,
            }
            for name, column in shown.values.items()
        },
        "repairs": [float(time) for time in repairs],
        "gaps": sorted(longest),
        "episodes": list(episodes),
    }


def gaps_in(time: Array, step: float) -> list[list[float]]:
    """The last time before each silence and the first after it. `step` is the fleet's usual one."""
    steps = np.diff(time)
    if not len(steps):
        return []
    before = np.flatnonzero(steps > _GAP_STEPS * max(step, np.median(steps)))
    return np.column_stack([time[before], time[before + 1]]).tolist()


def thinned(history: History, points: int) -> History:
    """At most `points` rows. The latest quarter of them are kept as they are.

    Earlier rows are cut into equal spans of time. Each span gives two rows: every column's lowest
    and highest value, in the order in which the column moved. So no peak and no alarm is lost.
    """
    time = history.time
    if len(time) <= points:
        return history
    split = len(time) - points // 4
    edges = np.linspace(time[0], time[split - 1], max(3 * points // 8, 1), endpoint=False)
    starts = np.unique(np.searchsorted(time[:split], edges))
    ends = np.append(starts[1:], split) - 1
    kept = np.column_stack([np.ones(len(starts), bool), ends > starts])  # a lone row stays one

    def extremes(column: Array) -> Array:
        low, high = (pick.reduceat(column[:split], starts) for pick in (np.fmin, np.fmax))
        falls = column[ends] < column[starts]
        pairs = np.column_stack([np.where(falls, high, low), np.where(falls, low, high)])
        return np.concatenate([pairs[kept], column[split:]])

    times = np.column_stack([time[starts], time[ends]])[kept]
    return history.changed(np.concatenate([times, time[split:]]), extremes)


def _rounded(column: Array) -> list[float | None]:
    column = np.asarray(column, float)
    known = np.isfinite(column)
    if known.any():
        # The quartiles' range, so that one wild value does not flatten the rest.
        low, high = np.quantile(column[known], [0.25, 0.75])
        size = (high - low) or np.ptp(column[known]) or abs(high) or 1.0
        column = column.round(int(np.clip(_DIGITS - np.ceil(np.log10(size)), 0, 15)))
    shown = column.astype(object)
    shown[~known] = None
    return list(shown)
