"""From the paths in the params to one catalogue of typed rows, wide and named by machine."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from forewarn.core import limits, parallel
from forewarn.core.clock import Clock, parse_duration
from forewarn.core.errors import ForewarnError, suggestion
from forewarn.core.params import Data, Label, Read
from forewarn.dataset.catalogue import Catalogue, Group
from forewarn.dataset.dataset import TIME, UNIT
from forewarn.dataset.intake import Intake
from forewarn.dataset.lives import TEST_SUFFIX
from forewarn.dataset.parsed import Parsed
from forewarn.dataset.parsing import Parser, cells_per_row
from forewarn.dataset.readable import Unreadable
from forewarn.sources.cells import Cells
from forewarn.sources.files import EXCEL, read_cells, suffix_of, tables_in
from forewarn.sources.long_form import on_grid
from forewarn.sources.names import find, fold, listed
from forewarn.sources.numbers import numbers
from forewarn.sources.periods import machines_of_periods, without_period
from forewarn.sources.pieces import with_day_order
from forewarn.sources.schema import THE_MACHINE, Schema
from forewarn.sources.times import (
    holds_dates,
    holds_serial_days,
    holds_unix_times,
    parts_after,
    with_time_of_day,
)
from forewarn.sources.units import counted_unit, same_unit


def schema_for(data: Data, label: Label, read: Read, path: Path) -> Schema:
    """The params' description of the data, completed by what its first rows show."""
    files, sheets = tables_in(path), []
    if suffix_of(files[0]) in EXCEL:
        sheets = [cells.sheet for cells in read_cells(path, read, None, files[:1])]
    per_sheet = len(sheets) > 1 and (len(files) == 1 or all(map(without_period, sheets)))
    per_file = (len(files) > 1 or per_sheet) and data.series is not False
    per_file &= not (data.unit or read.tag)  # a historian's files are periods or tags
    unit = data.unit or ("machine" if read.tag_separator else None)
    clock = Clock("rows")
    if data.time:
        first = next(read_cells(path, read, [data.time, *parts_after(data.time)]))
        lengths = filter(None, (label.horizon, read.step))
        in_seconds = any(parse_duration(length)[1] for length in lengths)
        start = first.take(np.arange(min(len(first), 10_000)))
        start = with_time_of_day(start, data.time, Read())
        dates = holds_dates(start[data.time]) or holds_unix_times(numbers(start, data.time, "."))
        is_dated = dates or holds_serial_days(start, data.time, in_seconds)
        clock = Clock("dates") if is_dated else Clock("counter", counts=counted_unit(data.time))
        clock = replace(clock, step=np.inf)  # not yet measured
        read = with_day_order(path, read, data.time, first) if dates else read
    elif read.tag:
        raise ForewarnError("Long-form data needs data.time. Name its time column.")
    series = bool(data.time or unit or per_file) if data.series is None else data.series
    row_label = label.column if label.horizon is None else None
    return Schema(
        data.sensors, data.categories, data.identifiers, unit, data.time, per_file, series, clock,
        data.running, data.startup, row_label, label.failure, read, per_sheet=per_sheet,
    )  # fmt: skip


@dataclass
class Gathering:
    """Reads the training data, then the test data. `parser.schema` learns what they show."""

    parser: Parser
    intake: Intake
    most_cells: float = np.inf
    used: set[str] = field(default_factory=set)  # the parsed files that are worth keeping

    def catalogue(self, path: Path, test: Path | None, label: Label) -> Catalogue:
        """All the rows. A sample leaves out the test data."""
        files = self._joined_if_periods(self._wide_files(path), label)
        tested = self._wide_files(test) if test and not self.intake.sampled else []
        if tested:
            tested = self._told_from_namesakes(tested, files, label)
        schema = self.parser.schema
        decimals = [schema.read.decimal, *(file.notes.decimal for file in files)]
        read = schema.read.model_copy(update={"decimal": next(filter(None, decimals), None)})
        self.parser = self.parser.with_schema(read=read)
        numbered = not (schema.time or self.parser.order)
        return Catalogue(self.parser.folder, [*files, *tested], len(tested), numbered)

    def _wide_files(self, path: Path) -> list[Parsed]:
        files, counted = self._parsed(path)
        # Files that name different units are read again, all in the first that was named.
        units = {name: unit for file in files[::-1] for name, unit in file.notes.units.items()}
        self.parser = self.parser.with_schema(units=units)
        if not all(
            same_unit(unit, units[name])
            for file in files
            for name, unit in file.notes.units.items()
        ):
            files, counted = self._parsed(path)
        statuses: dict[str, Counter[str]] = {}
        for file in counted:
            self.intake.set_aside.update(file.notes.set_aside)
            self.intake.remarks += [r for r in file.notes.remarks if r not in self.intake.remarks]
            for sensor, words in file.notes.statuses.items():
                statuses.setdefault(sensor, Counter()).update(words)
                self.intake.statuses.setdefault(sensor, Counter()).update(words)
        self._require_readable(path, counted, statuses)
        return files

    def _parsed(self, path: Path) -> tuple[list[Parsed], list[Parsed]]:
        """The wide files with rows, and every file that was parsed on the way to them."""
        root = path.resolve() if parallel.on_cluster() and not self.parser.here else path
        stored = list(self._stored(root))
        entries = [file for file in stored if file.notes.is_long and file.rows]
        gridded = self._gridded(entries, path) if entries else []
        self.used |= {file.name for file in [*stored, *gridded]}
        wide = [file for file in [*stored, *gridded] if file.rows and not file.notes.is_long]
        return wide, [*stored, *gridded]

    def _stored(self, root: Path) -> Iterator[Parsed]:
        if self.most_cells == np.inf:
            yield from self.parser.each(_parse, tables_in(root), (self.parser, root), "files read")
            return
        left = self.most_cells
        for file in tables_in(root):
            if left <= 0:
                self.intake.sampled = True
                return
            yield (parsed := self.parser.parse(root, file, left))
            self.intake.sampled |= parsed.notes.cut_short
            left -= parsed.rows * cells_per_row(self.parser.schema, parsed.notes.is_long)

    def _gridded(self, files: list[Parsed], path: Path) -> list[Parsed]:
        entries, schema = Catalogue(self.parser.folder, files), self.parser.schema
        tags = entries.words["tag"]
        for name in [] if self.intake.sampled else [*schema.inputs, *self.parser.extras]:
            if find(name, tags) is None:
                raise ForewarnError(f"{path} has no tag '{name}'.{suggestion(name, tags)}")
        largest = entries.counts(UNIT).max()
        limits.require_within(
            largest, limits.ENTRIES, f"values of one machine in {path}", "Export a shorter time."
        )
        size = limits.PARTITION_CELLS // cells_per_row(schema, is_long=True)
        groups = entries.groups(size, whole_machines=True)
        return list(self.parser.each(_grid, groups, (self.parser, entries, path), "machines"))

    def _require_readable(
        self, path: Path, files: list[Parsed], statuses: Mapping[str, Counter[str]]
    ) -> None:
        schema = self.parser.schema
        if not any(file.notes.unreadable.rows for file in files):
            raise ForewarnError(f"{path} has a header but no rows. Export it again.")
        wide, long = (
            Unreadable.joined([f.notes.unreadable for f in files if f.notes.is_long == is_long])
            for is_long in (False, True)
        )
        for name, words in statuses.items():
            if words.total() >= wide.rows and not self.intake.sampled:
                raise ForewarnError(
                    f"{path}, column '{name}' has no numbers, only {listed(words, 3)}. "
                    "Move it from data.sensors to data.categories, or remove it."
                )
        long.require_few(schema, {}, str(path))
        wide.require_few(schema, statuses, str(path))
        if not any(file.rows for file in files):
            raise ForewarnError(f"{path} has no row with both a machine and a time. Check it.")

    def _joined_if_periods(self, files: list[Parsed], label: Label) -> list[Parsed]:
        """Files that hold a day or a month each become the history of their machine."""
        schema = self.parser.schema
        if not schema.per_file or schema.read.files == "machines":
            return files
        spans, machines = Catalogue(self.parser.folder, files).spans(), None
        if schema.read.files == "periods":  # their dates were dropped from their names already
            machines = {name: name if len(spans) > 1 else "" for name in spans}
        elif schema.clock.kind == "dates" and not label.run_to_failure:
            steps = [file.step for file in files if file.step > 0]
            machines = machines_of_periods(spans, float(np.median(steps or [0])))
        if machines is None:
            return files
        read = schema.read.model_copy(update={"files": "periods"})
        self.parser = self.parser.with_schema(per_file=any(machines.values()), read=read)
        return _renamed(files, {part: name or THE_MACHINE for part, name in machines.items()})

    def _told_from_namesakes(
        self, tested: list[Parsed], files: list[Parsed], label: Label
    ) -> list[Parsed]:
        """A test machine is another one if its namesake had failed, or counted past its start."""
        schema, folder = self.parser.schema, self.parser.folder
        ends = {fold(name): span[1] for name, span in Catalogue(folder, files).spans().items()}
        dated = schema.clock.kind == "dates"
        others = {
            name: name + TEST_SUFFIX
            for name, (start, _) in Catalogue(folder, tested).spans().items()
            if fold(name) in ends
            and schema.series
            and (label.run_to_failure or not (dated or start > ends[fold(name)]))
        }
        return _renamed(tested, others)


def _renamed(files: list[Parsed], machines: Mapping[str, str]) -> list[Parsed]:
    folded = {fold(old): new for old, new in machines.items()}
    return [
        replace(file, words=file.words | {UNIT: [folded.get(fold(n), n) for n in file.words[UNIT]]})
        for file in files
    ]


def _parse(shared: tuple[Parser, Path], file: Path) -> Parsed:
    parser, root = shared
    return parser.parse(root, file)


def _grid(shared: tuple[Parser, Catalogue, Path], group: Group) -> Parsed:
    """Some machines' long-form entries as wide, typed rows."""
    parser, entries, path = shared

    def cells() -> Iterator[Cells]:
        logged = entries.fetch(group)
        assert logged is not None
        decimal = next(filter(None, (file.notes.decimal for file in entries.files)), None)
        every_tag = [*entries.words["tag"], *parser.extras]  # also those that these machines lack
        logged = logged.rename(columns={UNIT: "unit", TIME: "time"})
        yield on_grid(logged, parser.schema, str(path), decimal, wanted=every_tag)

    return parser.stored([[file.name for file in entries.files], group], cells)
