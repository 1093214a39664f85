"""Finding the table in a sheet or a text file: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells
from forewarn.sources.names import fold
from forewarn.sources.numbers import decimal_mark
from forewarn.sources.times import DATE, TIME_OF_DAY

HEAD_ROWS = 1_000
WHITESPACE = " "
SEPARATORS = ["\t", ";", "|", ",", WHITESPACE]  # among equals the rarer character is no accident
_NUMBER = re.compile(r"\s*[+\-−]?[\d.,'’\s]*\d[.,]?([eE][+-]?\d+)?\s*%?\s*$")

Row = Sequence[str]


def split_lines(lines: Iterable[str], separator: str) -> list[list[str]]:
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
        # Spaces also stand inside dates and names, and commas inside numbers.
        return (
            agreeing
            * {WHITESPACE: 0.6, ",": 0.9}.get(separator, 1)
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
    return sum(bool(cell.strip()) for cell in row)


def count_values(row: Row) -> int:
    return sum(
        bool(_NUMBER.match(cell) or DATE.match(cell) or TIME_OF_DAY.match(cell)) for cell in row
    )


def header_names(row: Row) -> list[str]:
    return [" ".join(cell.replace("\ufeff", "").split()) for cell in row]


@dataclass(frozen=True)
class Layout:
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
    used = [at for at, row in enumerate(rows) if _filled(row) and not row[0].startswith("# ")]
    if not used:
        raise ForewarnError(f"{source} is empty. Export it again.")
    usual = float(np.median([_filled(rows[at]) for at in used[len(used) // 2 :]]))
    wide = [
        at for at in used if _filled(rows[at]) > usual / 2 and _filled(rows[at]) >= min(2, usual)
    ]
    header_at = _header_row(rows, wide)
    below = [at for at in used if header_at is None or at > header_at]
    first = next(
        (at for at in below[:4] if count_values(rows[at])), below[0] if below else len(rows)
    )
    if header_at is None:
        first = wide[0]
        width = max(len(rows[at]) for at in wide)
        names = [*header, *(f"column {at + 1}" for at in range(len(header), width))]
    else:
        names = header_names(rows[header_at])
        _name_unnamed(names, rows[first:])
    limits.require_within(
        sum(map(bool, names)), limits.COLUMNS, f"columns in {source}", "Export fewer sensors."
    )
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ForewarnError(f"{source} has {count} columns named '{name}'. Rename all but one.")
    beneath = rows[below[0]] if below and header_at is not None and below[0] < first else []
    units = {name: unit.strip(" []()") for name, unit in zip(names, beneath, strict=False)}
    decimal = decimal_mark([cell for row in rows[first:] for cell in row])
    return Layout(names, first, decimal, {n: u for n, u in units.items() if 0 < len(u) <= 8})


def _header_row(rows: Sequence[Row], wide: list[int]) -> int | None:
    """The fullest row of names above the data."""
    body = wide[len(wide) // 2 :]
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
        return max(names, key=lambda at: len({fold(cell) for cell in rows[at]} - {""}))
    # Sensors named by numbers: the first row is a header if it has text where others have values.
    first, second = rows[top[0]], rows[body[-1]]
    named = any(
        cell.strip() and not count_values([cell]) and count_values([other])
        for cell, other in zip(first[:1], second, strict=False)
    )
    return top[0] if named else None


def _name_unnamed(names: list[str], rows: Sequence[Row]) -> None:
    for at, name in enumerate(names):
        if not name and any(row[at].strip() for row in rows if at < len(row)):
            names[at] = f"column {at + 1}"
