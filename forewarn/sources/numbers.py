"""Numbers in any spelling: decimal commas, thousands separators, padding and status words."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.core.arrays import Array
from forewarn.sources.cells import Cells, is_text
from forewarn.sources.expressions import rounded
from forewarn.sources.units import conversion

_EXPONENT = r"([eE][+-]?\d+)?$"
WITH_POINT = r"^[+-]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)" + _EXPONENT
WITH_COMMA = r"^[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)" + _EXPONENT
WITH_UNIT = (
    r"^(?P<number>[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?) *"
    r"(?P<unit>(?:[°º℃℉] ?|(?i:deg) |1/)?"
    r"[A-Za-zµμΩ°][A-Za-zµμΩ/·*²³]{0,7}(?:[23](?:/[a-z]{1,3})?)?)$"
)
_SAMPLED_CELLS = 1_000
LARGEST = 1e30  # beyond it lie loggers' fault codes, and trees work in float32
_STATES = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0}


def _tidy(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(text, "NFKC"))  # odd spaces, wide digits
    text = pc.replace_substring(text, "−", "-")
    text = pc.replace_substring_regex(text, r"^(?:'|=?\"+)|\"+$|\s*%$", "")
    return pc.replace_substring_regex(text, r"(\d)[ '’](\d{3})", r"\1\2")


def _split_units(text: pa.Array) -> tuple[pa.Array, Array]:
    """Each cell without the unit after its number, and that unit or nothing."""
    parts = pc.extract_regex(text, WITH_UNIT)
    units = pc.struct_field(parts, "unit").fill_null("").to_numpy(zero_copy_only=False)
    return pc.coalesce(pc.struct_field(parts, "number"), text), units


def has_unit(cell: str) -> bool:
    """Whether the cell is a number, a space and a word, as in '5.1 bar'."""
    return bool(re.fullmatch(r"[+-]?[\d.,]*\d +\S+", cell))


def unit_in_cells(column: pa.Array) -> str:
    """The commonest unit after the column's first numbers, if most of them have one."""
    if not is_text(column):
        return ""
    head = column.drop_null()[:_SAMPLED_CELLS]
    with suppress(pa.ArrowInvalid):  # plain numbers, without the cost of compiling the patterns
        head.cast(pa.float64())
        return ""
    text, units = _split_units(_tidy(head))
    counts = Counter(units[np.logical_or(*_spellings(text))])
    bare = counts.pop("", 0)
    return str(counts.most_common(1)[0][0]) if counts.total() > bare else ""


def _spellings(text: pa.Array) -> tuple[Array, Array]:
    """Which cells read as a number with a decimal point, and which with a decimal comma."""
    point, comma = (
        pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)
        for pattern in (WITH_POINT, WITH_COMMA)
    )
    return point, comma


def _shown_mark(point: Array, comma: Array) -> str | None:
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return None if points == commas else "." if points > commas else ","


def decimal_mark(cells: Sequence[str]) -> str | None:
    """The decimal mark that these cells show, if any of them can be read in only one way."""
    text = pa.array(cells, pa.string())
    has_comma = pc.any(pc.match_substring(text, ",")).as_py()
    if not has_comma and _shown_mark(*_spellings(_tidy(text[:_SAMPLED_CELLS]))) == ".":
        return "."  # nothing further down can outvote it
    return _shown_mark(*_spellings(_tidy(text)))


def numbers(
    cells: Cells,
    name: str,
    decimal: str | None = None,
    statuses: Counter[str] | None = None,
    unit: str = "",
) -> Array:
    """A column as floats. A cell that is not a number is NaN, and is counted in `statuses`.

    Cells that name their own unit are converted to `unit`, by default the commonest among them.
    """
    column, mark = cells[name], cells.decimal or decimal
    try:
        if is_text(column) and mark == ",":
            raise pa.ArrowInvalid  # 1.234 would cast, and be wrong
        column[:8].cast(pa.float64(), safe=False)  # failing on every row is slow
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = _spelled_numbers(cells, name, mark, statuses, unit)
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def _spelled_numbers(
    cells: Cells, name: str, mark: str | None, statuses: Counter[str] | None, unit: str
) -> Array:
    encoded = cells[name].cast(pa.string()).fill_null("").dictionary_encode()
    written, codes = _tidy(encoded.dictionary), encoded.indices.to_numpy()
    text, units = _split_units(written)
    point, comma = _spellings(text)
    mark = _shown_mark(point, comma) or mark
    if mark is None:
        unclear = point & comma & pc.match_substring(text, ",").to_numpy(zero_copy_only=False)
        if unclear.any():
            raise cells.error(
                name,
                int(np.argmax(unclear[codes])),
                "may have a decimal comma or a thousands separator. "
                "Set read.decimal to ',' or '.' (or pass --decimal).",
            )
    by_comma = comma & (~point | (mark == ","))
    standard = pc.if_else(
        by_comma,
        pc.replace_substring(pc.replace_substring(text, ".", ""), ",", "."),
        pc.replace_substring(text, ",", ""),
    )
    values = pc.if_else(point | comma, standard, "nan").cast(pa.float64()).to_numpy().copy()
    units[np.isnan(values)] = ""
    if units.any():
        _convert(values, units, unit or unit_in_cells(cells[name]))
    counts, others = np.bincount(codes, minlength=len(text)), np.flatnonzero(np.isnan(values))
    for code, word in zip(others, written.take(others).to_pylist(), strict=True):
        values[code] = _STATES.get(word.lower(), np.nan)
        if statuses is not None and word and np.isnan(values[code]):
            statuses[word] += int(counts[code])
    return values[codes]


def _convert(values: Array, units: Array, wanted: str) -> None:
    """In place. A value becomes NaN if its unit cannot be turned into the wanted one."""
    codes, names = pd.factorize(units)
    factors = np.array([(1, 0) if not name else _conversion(name, wanted) for name in names], float)
    changed = (factors != (1, 0)).any(axis=1)[codes]
    factor, offset = factors[codes[changed]].T
    values[changed] = rounded(values[changed] * factor + offset)


def _conversion(unit: str, wanted: str) -> tuple[float, float]:
    return (conversion(unit, wanted) if wanted else None) or (np.nan, np.nan)
