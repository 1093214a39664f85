"""Healthy rows, as the fitting code takes them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from forewarn.core.arrays import Array, evenly
from forewarn.features.memory import Memory, Scope, Segment

BLOCKS = 5
_LEAST_CHUNK = 100
_CHUNKS = 8


@dataclass(frozen=True)
class HealthyRows:
    """In order of machine and time. Each array has an entry for each row."""

    values: Array  # rows × inputs
    baseline: Array  # as `values`: the mean of the life's first readings, or NaN
    in_baseline: Array
    machine: Array  # its number
    life: Array
    time: Array
    follows: Array  # whether it is the very next reading after the row before

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """One after another."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def take(self, rows: Array) -> Self:
        """`rows` is a mask, or ascending positions."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        taken = type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))
        return replace(taken, follows=taken.follows & (np.diff(rows, prepend=-2) == 1))

    def thinned(self, most: int) -> Self:
        """About `most` rows, as stretches spread evenly through them."""
        if len(self) <= most:
            return self
        if not self.follows.any():
            return self.take(evenly(len(self), most))
        size = max(most // (_CHUNKS * len(np.unique(self.machine))), _LEAST_CHUNK)
        chunk = np.arange(len(self)) // size
        return self.take(np.isin(chunk, evenly(int(chunk[-1]) + 1, max(most // size, 2))))

    @cached_property
    def position(self) -> Array:
        """How many consecutive rows come before each."""
        rows = np.arange(len(self))
        return rows - np.maximum.accumulate(np.where(self.follows, 0, rows))

    def past_warm_up(self, window: int) -> Array:
        """The rows with a full window behind them; all rows if few have one."""
        full = self.position >= window - 1
        return full if full.mean() > 0.25 else np.ones(len(self), bool)

    def memory(self) -> Memory:
        """An empty memory in which each stretch of consecutive rows is a run."""
        sizes = np.diff(np.flatnonzero(~self.follows), append=len(self))
        return Memory([Segment(size, Scope.NOTHING, {}) for size in sizes.tolist()], len(self))

    def blocks_of_time(self) -> Array:
        """Which fifth of its machine's rows each row is in."""
        _, first, machine, counts = np.unique(
            self.machine, return_index=True, return_inverse=True, return_counts=True
        )
        return (np.arange(len(self)) - first[machine]) * BLOCKS // counts[machine]

    def blocks_of_machines(self) -> Array:
        """Whole machines if there are enough, or else long stretches of the rows."""
        machines, number = np.unique(self.machine, return_inverse=True)
        if len(machines) >= BLOCKS:
            return number % BLOCKS
        return np.arange(len(self)) * BLOCKS // len(self)
