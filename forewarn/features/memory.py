"""What transforms and models remember of each machine from one batch of readings to the next.

The past is reached only through here. Whatever is asked for under a name is kept for the next
batch, so a result never depends on how the readings were cut up. For that, a name must be asked
for once in every batch, and always with the same shape.
"""

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from forewarn.core.arrays import Array, ratio
from forewarn.features.windows import Window


class Scope(IntEnum):
    """How long something is remembered. What shares a scope shares every lower one too."""

    NOTHING = 0
    MACHINE = 1  # for good
    LIFE = 2  # until a repair
    RUN = 3  # until a repair or an outage


Remembered = dict[str, Array]  # by `memory_key`: the last rows × columns


def memory_key(name: str, scope: Scope) -> str:
    """Where a name is kept in `Remembered`."""
    return f"{scope.name.lower()}/{name}"


def surviving(remembered: Remembered, shared: Scope) -> Remembered:
    """What is left of a memory for readings that share only this scope with it."""
    if shared == Scope.RUN:
        return remembered
    kept = tuple(memory_key("", scope) for scope in Scope if scope <= shared)
    return {key: rows for key, rows in remembered.items() if key.startswith(kept)}


@dataclass(frozen=True)
class Segment:
    """Consecutive rows of a batch, of one machine and with no repair or outage between them."""

    size: int
    shares: Scope  # with the segment before it in the batch
    before: Remembered  # what it starts from, in the scopes that it does not share
    after: Remembered = field(default_factory=dict)  # filled in as the batch is worked on


class Memory:
    """The past of a batch's rows. Arrays are rows × columns, in the batch's order."""

    def __init__(self, segments: list[Segment], rows: int) -> None:
        """Without segments the rows are snapshots, and none has a past."""
        self._segments, self._rows = segments, rows
        self._sizes = np.array([segment.size for segment in segments], np.intp)
        self._openers: dict[Scope, tuple[list[Segment], Array]] = {}

    def window(self, name: str, values: Array, rows: int, scope: Scope = Scope.RUN) -> Window:
        """The values with the `rows` readings before them, which are NaN where there were none."""
        window = self._recall(name, values, rows, scope, np.nan)
        self._keep(name, window, scope)
        return window

    def previous(self, name: str, values: Array, scope: Scope = Scope.RUN) -> Array:
        """For each row, the latest earlier value that was not missing; NaN if there is none."""
        window = self._recall(name, values, 1, scope, np.nan)
        if (missing := np.isnan(window.values)).any():
            missing[window.starts] = False
            columns = np.flatnonzero(missing.any(axis=0))
            latest = np.where(missing[:, columns], 0, np.arange(len(missing))[:, None])
            window.values[:, columns] = window.values[np.maximum.accumulate(latest), columns]
        self._keep(name, window, scope)
        return window.lag(1)

    def accumulate(
        self, name: str, values: Array, decay: Array | float = 1.0, scope: Scope = Scope.RUN
    ) -> Array:
        """Each row's total: its value plus `decay` times the total before it, starting from 0.

        `decay` broadcasts against `values`. Neither may hold NaN.
        """
        window = self._recall(name, values, 1, scope, 0.0)
        return self._kept_totals(name, window, _recurrence(window, decay), scope)

    def streak(self, name: str, grows: Array, holds: Array, scope: Scope = Scope.RUN) -> Array:
        """How many rows on end `grows` has been true. A row that `holds` does not break it.

        The same as `accumulate(name, grows, grows | holds)`, but quicker where both are rare.
        """
        window = self._recall(name, grows, 1, scope, 0.0)
        within = np.ones(window.values.shape, bool)
        within[window.new] = grows | holds
        column, row = np.nonzero(within.T)
        is_start = np.zeros(len(within), bool)
        is_start[window.starts] = True
        added = window.values[row, column]
        running = added.cumsum()
        opens = (np.diff(row, prepend=0) != 1) | is_start[row]
        window.values[row, column] = running - np.maximum.accumulate((running - added) * opens)
        return self._kept_totals(name, window, window.values, scope)

    def exponential_mean(
        self, name: str, values: Array, decay: Array | float, scope: Scope = Scope.RUN
    ) -> Array:
        """The mean of the readings so far, each weighted down by every `decay` since it came."""
        present = ~np.isnan(values)
        totals = self.accumulate(name, np.where(present, values, 0), decay, scope)
        window = self._recall(f"{name} weights", present, 1, scope, 0.0)
        first = window.values[:, :1]
        if np.shape(decay)[-1:] in ((), (1,)) and (window.values == first).all():
            # With no reading missing, every column has the same weights.
            weights = np.broadcast_to(
                _recurrence(replace(window, values=first), decay), window.values.shape
            )
        else:
            weights = _recurrence(window, decay)
        return ratio(totals, self._kept_totals(f"{name} weights", window, weights, scope))

    def of_rows(self, chosen: Array) -> "Memory":
        """The same memory for some of the rows, among which must be one of each segment."""
        counts = np.add.reduceat(chosen, self._sizes.cumsum() - self._sizes, dtype=int).tolist()
        segments = [
            Segment(count, segment.shares, segment.before, segment.after)
            for segment, count in zip(self._segments, counts, strict=True)
        ]
        return Memory(segments, sum(counts))

    def before(self, name: str, blank: float, scope: Scope) -> tuple[Array, Array]:
        """For one number that a loop carries: the first row of each scope, and its value there."""
        window = self._recall(name, np.empty((self._rows, 1)), 1, scope, blank)
        return window.starts - np.arange(len(window.starts)), window.values[window.starts, 0]

    def after(self, name: str, values: Array, scope: Scope) -> None:
        """Keeps the number that `before` gives, from its value after each row."""
        for segment, end in zip(self._segments, self._sizes.cumsum(), strict=True):
            segment.after[memory_key(name, scope)] = values[end - 1 : end, None].copy()

    def _kept_totals(self, name: str, window: Window, totals: Array, scope: Scope) -> Array:
        self._keep(name, replace(window, values=totals), scope)
        return totals[window.new]

    def _groups(self, scope: Scope) -> tuple[list[Segment], Array]:
        """The segments at which this scope begins in the batch, and each row's group."""
        if scope not in self._openers:
            opens = np.array([segment.shares < scope for segment in self._segments], bool)
            openers = [segment for segment in self._segments if segment.shares < scope]
            group = (opens.cumsum() - 1).repeat(self._sizes) if openers else np.arange(self._rows)
            self._openers[scope] = openers, group
        return self._openers[scope]

    def _recall(self, name: str, values: Array, rows: int, scope: Scope, blank: float) -> Window:
        openers, group = self._groups(scope)
        key, nothing = memory_key(name, scope), np.full((rows, values.shape[1]), blank)
        if len(openers) == 1:
            joined = np.concatenate([openers[0].before.get(key, nothing), values])
            return Window(joined, slice(rows, None), np.zeros(1, np.intp), rows)
        new = np.arange(self._rows) + rows * (group + 1)
        starts = new[np.diff(group, prepend=-1) > 0] - rows
        joined = np.empty((self._rows + rows * len(starts), values.shape[1]))
        joined[new] = values
        pasts = [opener.before.get(key, nothing) for opener in openers]
        joined[(starts[:, None] + np.arange(rows)).ravel()] = (
            np.concatenate(pasts) if pasts else blank
        )
        return Window(joined, new, starts, rows)

    def _keep(self, name: str, window: Window, scope: Scope) -> None:
        if not self._segments:
            return
        key, last = memory_key(name, scope), self._sizes.cumsum() - 1
        ends = last + 1 + window.rows * (self._groups(scope)[1][last] + 1)
        for segment, end in zip(self._segments, ends.tolist(), strict=True):
            segment.after[key] = window.values[end - window.rows : end].copy()


def _recurrence(window: Window, decay: Array | float) -> Array:
    """Each value plus `decay` times the result before it. A machine's earlier row starts anew.

    That is a bidiagonal system, with the columns one after another, which LAPACK solves in order.
    """
    from scipy.linalg.lapack import dtbtrs

    rows, columns = window.values.shape
    if not (window.values.size and np.any(decay)):
        return window.values
    by_column = np.shape(decay)[-1:] not in ((), (1,))
    factors = np.zeros((rows, columns if by_column else 1), order="F")
    factors[window.new] = decay
    band = np.zeros((2, factors.size), order="F")
    band[0] = -factors.ravel("F")
    sides = window.values.reshape(factors.size, -1, order="F")
    totals, _ = dtbtrs(band, sides, uplo="U", trans="T", diag="U")
    return totals.reshape(rows, columns, order="F")
