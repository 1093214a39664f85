"""Numbers in any spelling: decimal commas, thousands separators, padding and status words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.core.arrays import Array
from forewarn.sources.cells import Cells, is_text

_EXPONENT = r"([eE][+-]?\d+)?$"
WITH_POINT = r"^[+-]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)" + _EXPONENT
WITH_COMMA = r"^[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)" + _EXPONENT
_WITH_UNIT = r"^(?P<number>[+-]?[\d.,]+)(?P<unit>\s*°[CF]?|\s+[\pL/²³]{1,5})$"
_LARGEST = 1e30  # beyond it lie loggers' fault codes, and trees work in float32
_STATES = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0}


def _tidy(text: pa.Array) -> pa.Array:
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
    text = pc.replace_substring_regex(text, r"^'|\s*%$", "")
    return pc.replace_substring_regex(text, r"(\d)[ '’\x{a0}\x{202f}\x{2009}](\d{3})", r"\1\2")


def _without_unit(text: pa.Array) -> pa.Array:
    """Only where most cells have a unit, and it is the same one."""
    units = pc.struct_field(pc.extract_regex(text, _WITH_UNIT), "unit").drop_null()
    if 2 * len(units) < len(text) or len(units.unique()) > 1:
        return text
    return pc.replace_substring_regex(text, _WITH_UNIT, r"\1")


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
    return _shown_mark(*_spellings(_tidy(pa.array(cells, pa.string()))))


def numbers(
    cells: Cells, name: str, decimal: str | None = None, statuses: Counter[str] | None = None
) -> Array:
    """A column as floats. A cell that is not a number is NaN, and is counted in `statuses`."""
    column, mark = cells[name], cells.decimal or decimal
    try:
        if is_text(column) and mark == ",":
            raise pa.ArrowInvalid  # 1.234 would cast, and be wrong
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        values = _spelled_numbers(cells, name, mark, statuses)
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def _spelled_numbers(
    cells: Cells, name: str, mark: str | None, statuses: Counter[str] | None
) -> Array:
    encoded = cells[name].cast(pa.string()).fill_null("").dictionary_encode()
    text, codes = _without_unit(_tidy(encoded.dictionary)), encoded.indices.to_numpy()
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
    counts, others = np.bincount(codes, minlength=len(text)), np.flatnonzero(~point & ~comma)
    for code, word in zip(others, text.take(others).to_pylist(), strict=True):
        values[code] = _STATES.get(word.lower(), np.nan)
        if statuses is not None and word and np.isnan(values[code]):
            statuses[word] += int(counts[code])
    return values[codes]
