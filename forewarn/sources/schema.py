"""What each column is, and the typed readings that training and scoring both start from."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from forewarn.core.arrays import Array
from forewarn.core.clock import Clock
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, Words
from forewarn.sources.expressions import Expression, expression
from forewarn.sources.flags import flags
from forewarn.sources.names import loosely
from forewarn.sources.numbers import numbers
from forewarn.sources.times import seconds, with_time_of_day

THE_MACHINE = "machine"  # the name of the only one, when the data names none
FILE = "file"  # the column that names the machine, where each file was one


@dataclass(frozen=True)
class Readings:
    unit: Words
    time: Array  # NaN where it is missing, or where the data has no time column
    values: Array  # rows × sensors
    categories: dict[str, Words]
    running: Array  # 1, 0, or NaN where unknown

    def __len__(self) -> int:
        return len(self.time)

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        return cls(
            Words.joined([piece.unit for piece in pieces]),
            np.concatenate([piece.time for piece in pieces]),
            np.concatenate([piece.values for piece in pieces]),
            {
                name: Words.joined([p.categories[name] for p in pieces])
                for name in pieces[0].categories
            },
            np.concatenate([piece.running for piece in pieces]),
        )

    def take(self, rows: Array | slice) -> Self:
        categories = {name: words.take(rows) for name, words in self.categories.items()}
        return type(self)(
            self.unit.take(rows), self.time[rows], self.values[rows], categories, self.running[rows]
        )


@dataclass(frozen=True)
class Schema:
    sensors: list[str]
    categories: list[str] = field(default_factory=list)
    identifiers: list[str] = field(default_factory=list)
    unit: str | None = None
    time: str | None = None
    per_file: bool = False  # each file is one machine or run
    series: bool = False  # rows follow each other in time; otherwise they are snapshots
    clock: Clock = field(default_factory=lambda: Clock("rows"))
    running: str | None = None
    startup: int = 0
    label: str | None = None  # a column that says of each row whether it is a failure
    failure: str | None = None
    read: Read = field(default_factory=Read)
    units: dict[str, str] = field(default_factory=dict)  # by sensor, from a row of units

    @property
    def condition(self) -> Expression | None:
        return expression(self.running, "data.running") if self.running else None

    @property
    def inputs(self) -> list[str]:
        """The columns, or tags, that a row needs to be judged."""
        condition = [*self.condition.numbers, *self.condition.words] if self.condition else []
        return list(dict.fromkeys([*self.sensors, *self.categories, *condition]))

    @property
    def keys(self) -> list[str]:
        """The columns that say which row this is."""
        names = [*self.identifiers, self.unit, self.time, self.read.time_of_day]
        return list(dict.fromkeys(filter(None, names)))

    def machines(self, cells: Cells) -> Words:
        if self.unit:
            return Words.of(cells[self.unit])
        if self.per_file and not cells.run and cells.find(FILE):
            return Words.of(cells[FILE])
        return Words.repeated((self.per_file and cells.run) or THE_MACHINE, len(cells))

    def times(self, cells: Cells) -> Array:
        if self.time is None:
            return np.full(len(cells), np.nan)
        if self.clock.kind == "dates":
            return seconds(with_time_of_day(cells, self.time, self.read), self.time, self.read)
        return numbers(cells, self.time, self.read.decimal)

    def labels(self, cells: Cells) -> Array | None:
        present = self.label and cells.find(self.label)
        return flags(cells, present, self.failure) if present else None

    def units_in(self, cells: Cells) -> dict[str, str]:
        """The units known so far, and those that these cells add. Another unit is refused."""
        found = {name: cells.units.get(cells.find(name) or "", "") for name in self.sensors}
        for name, unit in self.units.items():
            if found[name] and loosely(found[name]) != loosely(unit):
                raise ForewarnError(
                    f"{cells.source}, column '{name}' is in {found[name]}, but was in {unit} "
                    "before. Convert it, or correct the row of units."
                )
        return {name: unit for name, unit in found.items() if unit} | self.units

    def parse(
        self, cells: Cells, statuses: defaultdict[str, Counter[str]] | None = None
    ) -> Readings:
        """`statuses` collects, by sensor, the words that stood in place of a number."""
        decimal = self.read.decimal
        if cells.units:
            self.units_in(cells)
        values = np.empty((len(cells), len(self.sensors)), order="F")
        for at, name in enumerate(self.sensors):
            values[:, at] = numbers(
                cells, name, decimal, None if statuses is None else statuses[name]
            )
        running = np.ones(len(cells))
        if self.condition:
            running = self.condition(
                lambda name: numbers(cells, name, decimal), lambda name: Words.of(cells[name])
            )
        categories = {name: Words.of(cells[name]) for name in self.categories}
        return Readings(
            self.machines(cells), self.times(cells), values, categories, np.abs(np.sign(running))
        )
