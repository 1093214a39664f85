"""Finding the table in a sheet or a text file: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells
from forewarn.sources.dates import DATE, TIME_OF_DAY
from forewarn.sources.names import fold, vocabulary, words_in
from forewarn.sources.numbers import decimal_mark

HEAD_ROWS = 1_000
WHITESPACE = " "
SEPARATORS = ["\t", ";", "|", ",", WHITESPACE]  # among equals the rarer character is no accident
_NUMBER = re.compile(r"\s*[+\-−]?[\d.,'’\s]*\d[.,]?([eE][+-]?\d+)?\s*%?\s*$")
_CAMPBELL_FORMATS = {"TOA5", "TOACI1"}  # the first cell of the line that describes the logger
_TIME_NAMES = vocabulary("time timestamp date datetime zeit datum")
_STATISTICS = vocabulary("avg average mean smp min max tot std float double int real")
_TYPICAL_ROWS = 25
_LONGEST_UNIT = 12
_ROWS_UNDER_HEADER = 6  # units, descriptions, statistics and the like

Row = Sequence[str]


def split_lines(lines: Iterable[str], separator: str) -> list[list[str]]:
    """Each line's cells."""
    if separator == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def find_separator(lines: Sequence[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def agreement(separator: str) -> float:
        try:
            rows = [row for row in split_lines(lines[:60], separator) if _filled(row)]
        except csv.Error:  # a quoted line break, whose quote opens only after the right separator
            return 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0
        agreeing = widths.most_common(1)[0][1] / len(rows)
        # Spaces also stand inside dates and names, and commas inside numbers. But commas that cut
        # every line alike, the header too, beat a semicolon that stands within each row's text.
        return (
            agreeing
            * {WHITESPACE: 0.6, ",": 0.99 if agreeing == 1 else 0.9}.get(separator, 1)
            * (0.5 if separator == "," and _commas_are_decimal(lines[:60]) else 1)
        )

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) else "\t"


def _commas_are_decimal(lines: Sequence[str]) -> bool:
    spaced = [line.split() for line in lines if line.strip()]
    numeric = [
        len(row) > 1 and all(re.fullmatch(r"-?\d+(,\d+)?", cell) for cell in row) for row in spaced
    ]
    return 2 * sum(numeric) > len(spaced)


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def count_values(row: Row) -> int:
    """How many of the cells are numbers, dates or times."""
    return sum(
        bool(_NUMBER.match(cell) or DATE.match(cell) or TIME_OF_DAY.match(cell)) for cell in row
    )


def header_names(row: Row) -> list[str]:
    """The cells of a header, without stray spaces."""
    return [" ".join(cell.replace("\ufeff", "").split()) for cell in row]


@dataclass(frozen=True)
class Layout:
    """Where a table's rows start, and what its columns are called."""

    names: list[str]  # empty for a column without a name
    first_row: int
    decimal: str | None
    units: dict[str, str] = field(default_factory=dict)  # from a row below the header

    def cells(self, rows: Sequence[Row], source: str, first_line: int) -> Cells:
        """Rows of text as columns. A short row's last cells are empty."""
        width = len(self.names)
        for line, row in enumerate(rows, first_line):
            if len(row) > width and _filled(row[width:]):
                raise ForewarnError(
                    f"{source}, row {line} has {len(row)} cells, but the header has {width}. "
                    "Quote cells that hold the separator, or mend the row."
                )
        whole = [row if len(row) == width else [*row, *[""] * width][:width] for row in rows]
        flat = pa.array(
            [cell or None for column in zip(*whole, strict=True) for cell in column], pa.string()
        )
        columns = {
            name: flat.slice(at * len(rows), len(rows))
            for at, name in enumerate(self.names)
            if name
        }
        return Cells(
            columns,
            source,
            first_line + np.arange(len(rows)),
            decimal=self.decimal,
            units=self.units,
        )


def find_layout(rows: Sequence[Row], source: str, header: Sequence[str] = ()) -> Layout:
    """Skips titles above the header and units below it. `header` names a file that has none."""
    filled = list(map(_filled, rows))
    used = [at for at, row in enumerate(rows) if filled[at] and not _is_remark(row)]
    if not used:
        raise ForewarnError(f"{source} is empty. Export it again.")
    usual = float(np.median([filled[at] for at in used[len(used) // 2 :]]))
    wide = [at for at in used if filled[at] > usual / 2 and filled[at] >= min(2, usual)]
    header_at, units = _header_row(rows, wide), {}
    if header_at is None:
        first, width = wide[0], max(len(rows[at]) for at in wide)
        names = _commented_header(rows[:first], width) or list(header)
        names += [f"column {at + 1}" for at in range(len(names), width)]
    else:
        below = [at for at in used if at > header_at]
        with_values = (at for at in below[:_ROWS_UNDER_HEADER] if count_values(rows[at]))
        first = next(with_values, below[0] if below else len(rows))
        names = _told_apart(header_names(rows[header_at]), rows[header_at - 1] if header_at else [])
        _name_unnamed(names, rows[first:])
        units = _units(names, [rows[at] for at in below if at < first])
    limits.require_within(
        sum(map(bool, names)), limits.COLUMNS, f"columns in {source}", "Export fewer sensors."
    )
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ForewarnError(f"{source} has {count} columns named '{name}'. Rename all but one.")
    return Layout(names, first, decimal_mark([cell for row in rows[first:] for cell in row]), units)


def _is_remark(row: Row) -> bool:
    return row[0].startswith("# ") or row[0] in _CAMPBELL_FORMATS


def _commented_header(above: Sequence[Row], width: int) -> list[str]:
    """The names in a last remark such as '# time,a,b', which numpy and gnuplot write."""
    if not above or len(above[-1]) != width or not above[-1][0].startswith("# "):
        return []
    return header_names([above[-1][0][2:], *above[-1][1:]])


def _told_apart(names: list[str], above: Row) -> list[str]:
    """Names that repeat take the heading above them, which may span several columns."""
    counts, heading, joined = Counter(filter(None, names)), "", []
    for name, over in zip_longest(names, header_names(above)[: len(names)], fillvalue=""):
        heading = over or heading
        joined.append(f"{heading} {name}".strip() if counts[name] > 1 else name)
    if not heading:  # Time, Flow, Time, Level: each time belongs to the sensor after it
        joined = [
            f"{after} {name}" if counts[name] > 1 and words_in(name) & _TIME_NAMES else name
            for name, after in zip_longest(names, names[1:], fillvalue="")
        ]
    return joined if max(Counter(filter(None, joined)).values(), default=1) == 1 else names


def _units(names: list[str], between: Sequence[Row]) -> dict[str, str]:
    """From the first row between the header and the data whose cells could be units."""
    for row in between:
        cells = {name: cell.strip(" []()") for name, cell in zip(names, row, strict=False)}
        units = {
            name: cell
            for name, cell in cells.items()
            if cell and fold(cell) not in _STATISTICS - {"min"}
        }
        short = {name: unit for name, unit in units.items() if len(unit) <= _LONGEST_UNIT}
        if 2 * len(short) > len(units):
            return short
    return {}


def _header_row(rows: Sequence[Row], wide: list[int]) -> int | None:
    """The fullest row of names above the data."""
    body = wide[len(wide) // 2 :][-_TYPICAL_ROWS:]
    usual_values = float(np.median([count_values(rows[at]) for at in body]))
    top = wide[:40]
    if not usual_values:
        return max(top, key=lambda at: _filled(rows[at]))
    names: list[int] = []
    for at in top:
        if (
            count_values(rows[at]) < usual_values / 2
            and count_values(rows[at]) < _filled(rows[at]) / 2
        ):
            names.append(at)
        elif names and _filled(rows[at]) >= _filled(rows[names[0]]) / 2:
            break
        elif at - top[0] > 15:
            return None
    if names:
        return max(names, key=lambda at: _fit_as_header(rows[at], [rows[at] for at in body]))
    # Sensors named by numbers: the first row is a header if it has text where others have values.
    first, second = rows[top[0]], rows[body[-1]]
    named = any(
        cell.strip() and not count_values([cell]) and count_values([other])
        for cell, other in zip(first[:1], second, strict=False)
    )
    return top[0] if named else None


def _fit_as_header(row: Row, body: Sequence[Row]) -> tuple[bool, bool, int]:
    """A header is no wider than the data and names all of it, the dates as such if possible."""
    columns = {at for data in body for at, cell in enumerate(data) if cell.strip()}
    named = {at for at, cell in enumerate(row) if cell.strip()}
    distinct = len({fold(cell) for cell in row} - {""})
    fits = max(named) < max(map(len, body)) and 2 * len(columns & named) > len(columns)
    names_time = any(
        words_in(name) & _TIME_NAMES and DATE.match(cell)
        for name, cell in zip(row, body[0], strict=False)
    )
    return fits, names_time and distinct == len(named) >= len(columns), distinct


def _name_unnamed(names: list[str], rows: Sequence[Row]) -> None:
    for at, name in enumerate(names):
        if not name and any(row[at].strip() for row in rows if at < len(row)):
            names[at] = f"column {at + 1}"
