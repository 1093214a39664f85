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
from forewarn.sources.names import fold, loosely, unit_in
from forewarn.sources.numbers import numbers, unit_in_cells
from forewarn.sources.periods import without_period
from forewarn.sources.quality_codes import poor_by_code
from forewarn.sources.times import (
    is_cut_short,
    parts_after,
    seconds,
    spread,
    tick_of,
    with_time_of_day,
)
from forewarn.sources.units import converted, in_other_unit, same_unit
from forewarn.sources.zones import clock_set_back

THE_MACHINE = "machine"  # the name of the only one, when the data names none
FILE = "file"  # the column that names the machine, where each file was one


@dataclass(frozen=True)
class Readings:
    """Typed rows. Every array has one entry for each row."""

    unit: Words
    time: Array  # NaN where it is missing, or where the data has no time column
    values: Array  # rows × sensors
    categories: dict[str, Words]
    running: Array  # 1, 0, or NaN where unknown

    def __len__(self) -> int:
        return len(self.time)

    @classmethod
    def joined(cls, pieces: list[Self]) -> Self:
        """The pieces, one after the other."""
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
        """These rows alone."""
        categories = {name: words.take(rows) for name, words in self.categories.items()}
        return type(self)(
            self.unit.take(rows), self.time[rows], self.values[rows], categories, self.running[rows]
        )


@dataclass(frozen=True)
class Schema:
    """The role of each column, and how to read it."""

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
    units: dict[str, str] = field(default_factory=dict)  # by sensor, where the data names one
    per_sheet: bool = False  # it is a workbook's sheets, not the files, that are told apart

    @property
    def condition(self) -> Expression | None:
        """What holds while the machine runs."""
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
        names += parts_after(self.time)
        return list(dict.fromkeys(filter(None, names)))

    def machines(self, cells: Cells) -> Words:
        """Each row's machine: from its column, or from the name of its file or sheet."""
        if self.unit:
            return Words.from_column(cells[self.unit])
        if self.per_file and not cells.run and cells.find(FILE):
            return Words.from_column(cells[FILE])
        return Words.repeated((self.per_file and self.part(cells)) or THE_MACHINE, len(cells))

    def part(self, cells: Cells) -> str:
        """The name of the cells' file or sheet, without the period that it covers."""
        name = (self.per_sheet and cells.sheet) or cells.run
        return without_period(name) if self.read.files in ("periods", "tags") else name

    def times(self, cells: Cells, series: Array | None = None) -> Array:
        """Each row's time in the clock's unit, or NaN.

        `series` has a code for each row's machine, or in long form its machine and tag.
        """
        if self.time is None:
            return np.full(len(cells), np.nan)
        if self.clock.kind != "dates":
            return numbers(cells, self.time, self.read.decimal)
        series = self.machines(cells).codes if series is None else series
        times = seconds(with_time_of_day(cells, self.time, self.read), self.time, self.read, series)
        if not (cells.recorded and self.series and len(cells)):
            return times
        if self.read.spread_times or (
            self.may_spread and self.clock.step < tick_of(times) and is_cut_short(times, series)
        ):
            times = spread(times, series)
        if self.read.timezone == "UTC" and (found := clock_set_back(times, series)):
            raise cells.error(
                self.time,
                found[0],
                "repeats the hour in which clocks go back, so these seem to be local times. Set "
                f"read.timezone to their zone, such as {found[1]} (or pass --timezone), or to "
                "Etc/UTC if they are not.",
            )
        return times

    @property
    def may_spread(self) -> bool:
        """Whether readings come so fast that a file's times may have lost their seconds."""
        return self.read.spread_times or (self.clock.step < 60 and not self.read.tag)

    def labels(self, cells: Cells) -> Array | None:
        """Each row's label as 1, 0 or NaN. None if the cells have no label column."""
        present = self.label and cells.find(self.label)
        return flags(cells, present, self.failure) if present else None

    def units_in(self, cells: Cells) -> dict[str, str]:
        """The units known so far, and those that these cells add."""
        found = {}
        for name in self.sensors:
            column, unit = _column_and_unit(cells, name)
            if cells.units.get(column) or not unit_in(name):
                found[name] = unit or unit_in_cells(cells[column])
        return {name: unit for name, unit in found.items() if unit} | self.units

    def remarks_on(self, cells: Cells) -> list[str]:
        """The columns that are taken for an input of another spelling, or in another unit."""
        said = []
        for name in self.inputs:
            column, unit = _column_and_unit(cells, name)
            wanted = self.units.get(name) or unit_in(name)
            if unit and wanted and not same_unit(unit, wanted):
                said.append(f"'{column}' is converted from {unit} to {wanted}")
            elif fold(column) != fold(name):
                said.append(f"'{column}' is taken for '{name}'")
        return said

    def measured(self, cells: Cells, name: str, statuses: Counter[str] | None = None) -> Array:
        """A column's numbers, in the unit known for it and without those of poor quality."""
        column, unit = _column_and_unit(cells, name)
        wanted = self.units.get(name) or unit_in(name)
        values = numbers(cells, column, self.read.decimal, statuses, unit or wanted)
        if unit and wanted:
            if (in_wanted := converted(values, unit, wanted)) is None:
                raise ForewarnError(
                    f"{cells.source}, column '{column}' is in {unit}, but was in {wanted} before, "
                    "and one cannot be turned into the other. Convert it, or correct the unit."
                )
            values = in_wanted
        if codes := name in self.read.quality_of and cells.find(self.read.quality_of[name]):
            poor = poor_by_code(Words.from_column(cells[codes]), self.read.good)
            values = np.where(poor, np.nan, values)
            if statuses is not None and poor.any():
                statuses["poor quality"] += int(poor.sum())
        return values

    def parse(
        self, cells: Cells, statuses: defaultdict[str, Counter[str]] | None = None
    ) -> Readings:
        """`statuses` collects, by sensor, the words that stood in place of a number."""
        values = np.empty((len(cells), len(self.sensors)), order="F")
        for at, name in enumerate(self.sensors):
            values[:, at] = self.measured(cells, name, None if statuses is None else statuses[name])
        running = np.ones(len(cells))
        if self.condition:
            running = self.condition(
                lambda name: self.measured(cells, name), lambda name: Words.from_column(cells[name])
            )
        categories = {name: Words.from_column(cells[name]) for name in self.categories}
        machines = self.machines(cells)
        times = self.times(cells, machines.codes)
        return Readings(machines, times, values, categories, np.abs(np.sign(running)))


def _column_and_unit(cells: Cells, name: str) -> tuple[str, str]:
    """The column for a sensor, and the unit that its heading adds to the sensor's own name."""
    column = cells.find(name) or in_other_unit(name, list(cells.columns)) or name
    renamed = column != name and loosely(column) != loosely(name)
    return column, cells.units.get(column) or (unit_in(column) if renamed else "")
