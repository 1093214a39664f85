"""What a plant records beside its readings: events, replaced components and a machine list.

Every look-up is as of a time, and sees only the entries made by then.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from forewarn.core import params
from forewarn.core.arrays import Array, Table
from forewarn.sources.names import fold, loosely

EVENT, REPLACEMENT, FAILURE = "event", "replacement", "failure"  # the kinds of entry
LOG = "failure log"  # the name of that table
WHOLE_MACHINE = ""  # the code of work that names no component
ENTRY_COLUMNS = {"table": "str", "kind": "str", "machine": "str", "code": "str", "time": "float"}


def no_entries() -> pd.DataFrame:
    """A table with the columns of `Records.entries`, and no rows."""
    return pd.DataFrame(columns=list(ENTRY_COLUMNS)).astype(ENTRY_COLUMNS)


@dataclass(frozen=True)
class Series:
    """The times of some entries, sorted by machine and time for as-of look-ups."""

    keys: Array  # machine + 1j * time, as complex numbers sort by one and then by the other

    def count(self, machine: Array, after: Array, until: Array) -> Array:
        """For each row, its machine's entries later than `after` and no later than `until`."""
        return self._position(machine, until) - self._position(machine, after)

    def latest(self, machine: Array, time: Array) -> Array:
        """For each row, when its machine's last entry up to `time` was made; -inf for never."""
        if not len(self.keys):
            return np.full(len(time), -np.inf)
        position = self._position(machine, time)
        before = self.keys[position - 1]
        return np.where((position > 0) & (before.real == machine), before.imag, -np.inf)

    def _position(self, machine: Array, time: Array) -> Array:
        return np.searchsorted(self.keys, machine + 1j * time, side="right")


@dataclass(frozen=True)
class Records:
    """`entries` has ENTRY_COLUMNS; `machines` has a column for each attribute, by machine name."""

    entries: Table = field(default_factory=no_entries)
    machines: Table = field(default_factory=pd.DataFrame)
    tables: params.Tables = field(default_factory=params.Tables)  # how they are read
    complete_until: float | None = None  # in a bundle, when training's readings ended
    given: list[str] = field(default_factory=list)  # the tables that were given since

    @cached_property
    def extents(self) -> dict[str, tuple[str, float, float]]:
        """By table: a kind of entry in it, the time of its last, and its longest pause."""
        extents = {}
        for name, entries in self.entries.groupby("table"):
            times = np.unique(entries["time"])
            extents[str(name)] = entries["kind"].iloc[0], times[-1], np.diff(times).max(initial=0)
        return extents

    @cached_property
    def events_known_until(self) -> float:
        """Later than this, some table of events is lacking."""
        needed = {name for name, (kind, *_) in self.extents.items() if kind == EVENT}
        return (
            np.inf
            if self.complete_until is None or needed <= set(self.given)
            else self.complete_until
        )

    def updated(self, newer: Self) -> Self:
        """With the entries of a later export, which may repeat these, and its machine list."""
        names = {*newer.entries["machine"], *newer.machines.index}
        spelling = {name: self._known_as(name) or name for name in names}
        added = newer.entries.assign(machine=newer.entries["machine"].map(spelling).astype("str"))
        entries = pd.concat([self.entries, added]).drop_duplicates(ignore_index=True)
        machines = pd.concat([self.machines, newer.machines.rename(index=spelling)])
        machines, given = (
            machines[~machines.index.duplicated(keep="last")],
            {*self.given, *newer.given},
        )
        return replace(self, entries=entries, machines=machines, given=sorted(given))

    def positions(self, names: list[str]) -> Array:
        """The number by which `Series` knows each machine; -1 for one that no table names."""
        return np.array([self._numbers.get(self._known_as(name), -1) for name in names], int)

    def series(self, kinds: tuple[str, ...], codes: tuple[str, ...] | None = None) -> Series:
        """The entries of these kinds, with one of these codes or with any."""
        if (kinds, codes) not in self._series:
            entries = self.entries[self.entries["kind"].isin(kinds)]
            entries = entries if codes is None else entries[entries["code"].isin(codes)]
            machine = entries["machine"].map(self._numbers).to_numpy(float)
            self._series[kinds, codes] = Series(np.sort(machine + 1j * entries["time"].to_numpy()))
        return self._series[kinds, codes]

    def attribute(self, name: str, positions: Array) -> Array:
        """A column of the machine list for these machines; NaN for one that is not listed."""
        listed = self.machines[name].to_numpy()
        return np.append(listed, np.nan)[np.where(positions < len(listed), positions, -1)]

    def overhauls(self) -> dict[str, list[float]]:
        """By machine, when a table of repairs says that the whole of it was renewed."""
        entries = self.entries
        whole = (entries["kind"] == REPLACEMENT) & (entries["code"] == WHOLE_MACHINE)
        by_machine = entries[whole & (entries["table"] != LOG)].groupby("machine")["time"]
        return {str(machine): sorted(times) for machine, times in by_machine}

    def is_listed(self, name: str) -> bool:
        """Whether the machine list has a row for it."""
        return self._known_as(name) in self.machines.index

    @cached_property
    def _series(self) -> dict[tuple[tuple[str, ...], tuple[str, ...] | None], Series]:
        return {}

    @cached_property
    def _numbers(self) -> dict[str | None, int]:
        """The listed machines come first, in the list's order."""
        names = dict.fromkeys([*self.machines.index, *self.entries["machine"].unique()])
        return {name: number for number, name in enumerate(names)}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        names = [name for name in self._numbers if name]
        similar = Counter(map(loosely, names))
        unique = {loosely(name): name for name in names if similar[loosely(name)] == 1}
        return unique | {fold(name): name for name in names}

    def _known_as(self, name: str) -> str | None:
        return self._spellings.get(fold(name)) or self._spellings.get(loosely(name))
