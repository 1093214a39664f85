"""A feed's lines as cells. Unlike a file, a feed must be understood from its first line."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells
from forewarn.sources.layout import SEPARATORS, Layout, count_values, header_names, split_lines
from forewarn.sources.live.records import RecordReader, as_cells, needed_columns, records_in
from forewarn.sources.live.source import Say
from forewarn.sources.names import find
from forewarn.sources.numbers import decimal_mark
from forewarn.sources.schema import Schema

_MOST_TITLE_LINES = 40
_UNITS_LINE = 2
_JSON_OBJECT = re.compile(r'\s*{\s*"')


@dataclass
class Columns:
    """What the feed's header said."""

    separator: str
    names: list[str]
    header: str
    decimal: str | None = None


@dataclass
class LineReader:
    """Reads CSV, whose header may change on the way, and JSON Lines."""

    schema: Schema
    source: str
    say: Say
    columns: Columns | None = None
    line: int = 0  # how many have been read

    def __post_init__(self) -> None:
        self._records = RecordReader(self.schema)
        self._is_json = self.line > 0 and not self.columns

    def cells(self, lines: list[str]) -> Iterator[Cells]:
        """Lines that are not readings are skipped, with a word about each that should have been."""
        for is_json, alike in groupby(lines, key=lambda text: bool(_JSON_OBJECT.match(text))):
            read = self._json_cells if is_json else self._csv_cells
            yield from read(alike)

    def _json_cells(self, lines: Iterable[str]) -> Iterator[Cells]:
        records, numbers = [], []
        for text in lines:
            self.line += 1
            self._is_json, place = True, f"{self.source}, line {self.line}"
            try:
                records += self._records.leniently(records_in(text, place), place, self.say)
                numbers.append(self.line)
            except ForewarnError as error:
                self.say(f"{error} Skipped.")
        if records:
            yield replace(as_cells(records, self.source), lines=np.array(numbers))

    def _csv_cells(self, lines: Iterable[str]) -> Iterator[Cells]:
        rows: list[tuple[int, list[str]]] = []
        for text in lines:
            self.line += 1
            if not text.strip(" \t;,|\ufeff") or (self.columns and text == self.columns.header):
                continue
            row = self._split(text)
            may_be_header = row is None or not count_values(row[-3:] + row[:3])
            if may_be_header and (found := self._header(text)):
                yield from self._joined(rows)
                rows, self.columns = [], found
                row = None if found.header else self._split(text)
            elif row is None:
                self._not_a_reading()
            elif self.line <= _UNITS_LINE and not count_values(row):
                continue
            if row is not None:
                rows.append((self.line, row))
        yield from self._joined(rows)

    def _not_a_reading(self) -> None:
        place = f"{self.source}, line {self.line}"
        if self.columns:
            self.say(f"{place} does not have the header's cells: skipped.")
        elif self._is_json:
            self.say(f"{place} is not JSON. Skipped.")
        elif self.line > _MOST_TITLE_LINES:
            header = ",".join(needed_columns(self.schema)[0])
            raise ForewarnError(f"{self.source} has no header line. Start it with: {header}")

    def _split(self, text: str) -> list[str] | None:
        if not self.columns:
            return None
        try:
            [row] = split_lines([text], self.columns.separator)
        except csv.Error:
            return None
        width = len(self.columns.names)
        return row[:width] if len(row) >= width and not any(row[width:]) else None

    def _header(self, text: str) -> Columns | None:
        unnamed, needed = self.schema.read.header, needed_columns(self.schema)
        for separator in SEPARATORS:
            try:
                [row] = split_lines([text], separator)
            except csv.Error:
                return None
            names = header_names(row)
            missing = [[name for name in form if not find(name, names)] for form in needed]
            if not all(missing):
                return Columns(separator, names, text)
            if not self.columns and count_values(row) == len(row) == len(unnamed):
                return Columns(separator, list(unnamed), "")
            if not self.columns and 2 * len(missing[0]) <= len(needed[0]):
                raise ForewarnError(
                    f"{self.source} has no column '{missing[0][0]}'. Add it to the feed."
                )
        return None

    def _joined(self, rows: list[tuple[int, list[str]]]) -> Iterator[Cells]:
        if rows and (columns := self.columns):
            if columns.decimal is None:
                columns.decimal = "." if columns.separator == "," else decimal_mark(rows[0][1])
            cells = Layout(columns.names, 0, columns.decimal).cells(
                [row for _, row in rows], self.source, 0
            )
            yield replace(cells, lines=np.array([line for line, _ in rows]))
