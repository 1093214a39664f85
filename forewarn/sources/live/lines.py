"""A feed's lines as cells. Unlike a file, a feed must be understood from its first line."""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells
from forewarn.sources.layout import SEPARATORS, Layout, count_values, header_names, split_lines
from forewarn.sources.names import find
from forewarn.sources.numbers import decimal_mark
from forewarn.sources.schema import Schema

_MOST_TITLE_LINES = 40
_UNITS_LINE = 2


@dataclass
class Columns:
    """What the feed's header said."""

    separator: str
    names: list[str]
    header: str
    decimal: str | None = None


@dataclass
class LineReader:
    schema: Schema
    source: str
    say: Callable[[str], None]
    columns: Columns | None = None
    line: int = 0

    def cells(self, lines: list[str]) -> Iterator[Cells]:
        """Lines that are not readings are skipped, with a word about each that should have been."""
        rows: list[tuple[int, list[str]]] = []
        for text in lines:
            self.line += 1
            if not text.strip(" \t;,|\ufeff") or (self.columns and text == self.columns.header):
                continue
            row = self._split(text)
            if (row is None or not count_values(row[-3:] + row[:3])) and (
                found := self._header(text)
            ):
                yield from self._joined(rows)
                rows, self.columns = [], found
                row = None if found.header else self._split(text)
            elif row is None and self.columns:
                self.say(
                    f"{self.source}, line {self.line} does not have the header's cells: skipped."
                )
            elif row is None and self.line > _MOST_TITLE_LINES:
                raise self.no_header()
            elif row is not None and self.line <= _UNITS_LINE and not count_values(row):
                continue
            if row is not None:
                rows.append((self.line, row))
        yield from self._joined(rows)

    def no_header(self) -> ForewarnError:
        return ForewarnError(
            f"{self.source} has no header line. Start it with: {','.join(self._needed[0])}"
        )

    def _split(self, text: str) -> list[str] | None:
        if not self.columns:
            return None
        try:
            [row] = split_lines([text], self.columns.separator)
        except csv.Error:
            return None
        width = len(self.columns.names)
        return row[:width] if len(row) >= width and not any(row[width:]) else None

    @property
    def _needed(self) -> list[list[str]]:
        """The columns of a wide feed, and of a long-form one."""
        schema, read = self.schema, self.schema.read
        place = [name for name in (schema.unit, schema.time) if name]
        long = [str(read.tag), str(read.value), *place[bool(read.tag_separator) :]]
        return [[*place, *schema.inputs], *([long] if read.tag else [])]

    def _header(self, text: str) -> Columns | None:
        unnamed = self.schema.read.header
        for separator in SEPARATORS:
            try:
                [row] = split_lines([text], separator)
            except csv.Error:
                return None
            names = header_names(row)
            missing = [[name for name in own if not find(name, names)] for own in self._needed]
            if not all(missing):
                return Columns(separator, names, text)
            if not self.columns and count_values(row) == len(row) == len(unnamed):
                return Columns(separator, list(unnamed), "")
            if not self.columns and 2 * len(missing[0]) <= len(self._needed[0]):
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
