"""Inputs that give the label away.

A sensor that merely predicts well is no leak: readings crowd both sides of a physical limit, and
an error code comes before some failures, at no fixed distance. A leak was written after the
fact, so it follows the outcome exactly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array
from forewarn.dataset.dataset import EVENT, LABEL, LEFT, LIFE, Dataset

_PURE = 0.95
_LEAST_ROWS = 5
_LEAST_FAILURES = 3
_FEW_VALUES = 12
_END_OF_LIFE = 0.1  # the share of readings that stands in for a horizon


@dataclass(frozen=True)
class Leak:
    """How a column gives the label away."""

    reason: str
    only_at_failures: bool = False  # as a flag for one mode of failure is


def find_leaks(table: pd.DataFrame, dataset: Dataset, columns: list[str]) -> dict[str, Leak]:
    """The leaks among `columns`. The table's rows must be in order of machine and time."""
    lives_alone = not dataset.labelled and dataset.failed_lives > 0
    rows = np.flatnonzero(table[LEFT if lives_alone else LABEL].notna())
    label, life, left, event = (table[name].to_numpy()[rows] for name in (LABEL, LIFE, LEFT, EVENT))
    if lives_alone and (event >= 0).any():
        label = (event >= 0) & (left <= np.quantile(left[event >= 0], _END_OF_LIFE))
    if len(np.unique(label)) < 2:
        return {}
    outcomes = _Outcomes(label == 1, life, left, event >= 0)
    found = {}
    for name in columns:
        worded = isinstance(table[name].dtype, pd.CategoricalDtype)
        values = (table[name].cat.codes if worded else table[name]).to_numpy(float)[rows]
        column = _Column(values, worded, outcomes)
        tests = [column.set_only_at_failures, column.leaps]
        if dataset.horizon or lives_alone:
            tests = [
                column.set_as_it_fails,
                column.marks_a_window,
                column.counts_down,
                column.leaps,
            ]
        elif dataset.schema.series:
            tests = [column.fills_episodes, column.marks_edges, column.leaps]
        if leak := next(filter(None, (test() for test in tests)), None):
            found[name] = leak
    return found


@dataclass(frozen=True)
class _Outcomes:
    """For each labelled row."""

    failed: Array  # with a horizon: a failure lies within it
    life: Array
    left: Array  # time until the life ends
    ends_in_failure: Array

    @cached_property
    def same_life(self) -> Array:
        """For each row but the first, whether it continues the life of the row before."""
        return np.diff(self.life) == 0

    @cached_property
    def episode(self) -> Array:
        """A number that neighbouring rows of one life and one label share."""
        return np.append(0, np.cumsum(~self.same_life | np.diff(self.failed)))


@dataclass(frozen=True)
class _Column:
    values: Array
    worded: bool
    outcomes: _Outcomes

    @cached_property
    def _codes(self) -> Array:
        return pd.factorize(self.values, use_na_sentinel=False)[0]

    @cached_property
    def _is_set(self) -> Array:
        """The rows with a value that healthy rows all but never have."""
        codes, is_failed = self._codes, self.outcomes.failed
        healthy, failed = (np.bincount(codes, rows) for rows in (~is_failed, is_failed))
        if healthy.max() >= 0.99 * healthy.sum():
            return codes != healthy.argmax()
        if self.worded or len(healthy) <= _FEW_VALUES:
            unusual = (failed >= _PURE * (failed + healthy)) & (failed >= _LEAST_ROWS)
            return unusual[codes] & (failed[unusual].sum() >= _PURE * failed.sum())
        empty = np.isnan(self.values)
        return empty & (empty[is_failed].mean() >= 0.5)

    def _set_only_in(self, rows: Array) -> Leak | None:
        hits, count = int((self._is_set & rows).sum()), int(self._is_set.sum())
        if hits < max(_LEAST_ROWS, _PURE * count) or rows.mean() >= 0.9:
            return None
        return Leak(
            f"it is set only at failures ({hits:,} of the {count:,} rows where it is)", True
        )

    def set_only_at_failures(self) -> Leak | None:
        return self._set_only_in(self.outcomes.failed)

    def set_as_it_fails(self) -> Leak | None:
        """Before the failure itself, such a flag is a warning that the plant really had."""
        return self._set_only_in(self.outcomes.failed & (self.outcomes.left <= 0))

    def fills_episodes(self) -> Leak | None:
        """A code that comes now and then within a stretch of failed rows is a symptom."""
        episode, failed = self.outcomes.episode, self.outcomes.failed
        touched = np.isin(episode, episode[self._is_set & failed])
        filled = touched.any() and self._is_set[touched].mean() >= 0.9
        return self.set_only_at_failures() if filled else None

    def marks_edges(self) -> Leak | None:
        """An annotation of where labelled stretches begin and end. A cause marks only the start."""
        resting = self._codes == np.bincount(self._codes).argmax()
        edges = 1 + np.flatnonzero(np.diff(self.outcomes.failed) & self.outcomes.same_life)
        apart = np.diff(edges, prepend=-np.inf, append=np.inf) > 2  # else one mark would serve both
        edges = edges[apart[:-1] & apart[1:]]
        marked = ~(resting[edges - 1] & resting[edges])
        begins = self.outcomes.failed[edges]
        if resting.mean() < _PURE or min(begins.sum(), (~begins).sum()) < _LEAST_FAILURES:
            return None
        is_leak = min(marked[begins].mean(), marked[~begins].mean()) >= 0.75
        return Leak("it marks where the labelled stretches begin and end") if is_leak else None

    def marks_a_window(self) -> Leak | None:
        """Set for the same length of time before every failure, and at no other time."""
        left, failing = self.outcomes.left, self.outcomes.ends_in_failure
        far = self._codes[left >= np.quantile(left, 0.75)]
        is_set = self._codes != np.bincount(far).argmax()
        if not (is_set & failing).any() or is_set[left >= np.quantile(left, 0.75)].mean() > 0.05:
            return None
        window = failing & (left <= np.quantile(left[is_set & failing], 0.99))
        failures = len(np.unique(self.outcomes.life[window]))
        exact = min(is_set[window].mean(), window[is_set].mean()) >= _PURE
        if exact and failures >= _LEAST_FAILURES and window.sum() > 2 * failures:
            return Leak("it is set for the same length of time before every failure")
        return None

    def counts_down(self) -> Leak | None:
        """The time left, in any unit, rounded or capped. Wear is noisy, and age ends anywhere."""
        left = self.outcomes.left
        rows = self.outcomes.ends_in_failure & ~np.isnan(self.values)
        if self.worded or rows.sum() < 20:
            return None
        farthest = self.values[rows][left[rows].argmax()]
        rows &= self.values != farthest  # the cap, if there is one
        if rows.sum() < 20 or not np.ptp(self.values[rows]) or not np.ptp(left[rows]):
            return None
        agreement = abs(np.corrcoef(self.values[rows], left[rows])[0, 1])
        steps = np.diff(self.values)[rows[1:] & rows[:-1] & self.outcomes.same_life]
        steps = steps[steps != 0]
        if agreement < 0.9 or not len(steps) or 0.01 < (steps > 0).mean() < 0.99:
            return None
        scatter = self.values[rows].std() * np.sqrt(max(1 - agreement**2, 0))
        # Within one life, any counter is also a countdown.
        several = len(np.unique(self.outcomes.life[rows])) > 1
        at_the_end = pd.Series(self.values[rows]).groupby(self.outcomes.life[rows]).last()
        tick = np.median(np.abs(steps))
        exact = agreement > 0.9999 or scatter <= 0.6 * tick
        if exact and (several or abs(at_the_end.iloc[0]) <= tick):
            return Leak("it counts down to the next failure")
        return None

    def leaps(self) -> Leak | None:
        known, is_failed = ~np.isnan(self.values), self.outcomes.failed
        sides = [self.values[known & rows] for rows in (~is_failed, is_failed)]
        if self.worded or min(map(len, sides)) < _LEAST_ROWS:
            return None
        low, high = sorted(
            (np.quantile(side, [0.005, 0.25, 0.75, 0.995]) for side in sides), key=sum
        )
        gap, spread = high[0] - low[3], max(low[2] - low[1], high[2] - high[1])
        if gap > 3 * spread:
            return Leak("its values at failures lie wholly apart from all others")
        return None
