"""Recognising columns of quality codes, and which of their codes are good."""

import numpy as np

from forewarn.project.survey.columns import Column
from forewarn.sources.flags import NO, YES
from forewarn.sources.names import fold, vocabulary, without_unit, words_in
from forewarn.sources.quality_codes import code_number, standard_meaning

QUALITY_NAMES = vocabulary("quality qual qualität opcquality validity dataintegrity")
_SURE_NAMES = QUALITY_NAMES | vocabulary("q qc")
_NAMES = _SURE_NAMES | vocabulary("status statuscode flag")
_USABLE = vocabulary("normal raw substituted interpolated calculated manual archived")
_MOST_CODES = 30
_CLEAR_MAJORITY = 0.8


def quality_column(columns: list[Column]) -> Column | None:
    """In a long-form export, the column of quality codes. One that OPC explains is preferred."""
    named = [c for c in columns if c.is_named(_NAMES) and c.distinct < _MOST_CODES]
    return max(named, key=lambda c: (_is_standard(c), c.is_named(_SURE_NAMES)), default=None)


def is_quality_of(codes: Column, sensors: list[Column]) -> Column | None:
    """In a wide export, the sensor whose quality this column gives."""
    if not codes.is_named(_NAMES) or codes.distinct >= _MOST_CODES:
        return None
    if not (codes.is_named(_SURE_NAMES) or _is_standard(codes)):
        return None  # 'Pump status' may well say whether it runs
    stem = _stem(codes.name, _NAMES)
    matches = [c for c in sensors if not c.is_named(_NAMES) and _stem(c.name, {"value"}) == stem]
    return matches[0] if len(matches) == 1 else None


def _stem(name: str, endings: set[str] | frozenset[str]) -> str:
    stem = "".join(letter for letter in fold(without_unit(name)) if letter.isalnum())
    ending = max((word for word in endings if stem.endswith(word)), key=len, default="")
    return stem.removesuffix(ending)


def _is_standard(codes: Column) -> bool:
    return any(standard_meaning(code) is not None for code in codes.words.names)


def good_codes(codes: Column, values: Column) -> list[str]:
    """The codes that OPC leaves open, and that here mark a usable value."""
    names = codes.words.names
    open_codes = [code for code in names if standard_meaning(code) is None]
    numbers = {code: code_number(code) for code in names}
    if plain := [code for code in open_codes if words_in(code) & _USABLE]:
        return plain
    if any(standard_meaning(code) and (numbers[code] or 0) <= 0xFFFF for code in names):
        return []  # good is spelled out, so 0 is OPC DA's Bad
    if any(number and standard_meaning(code) is not None for code, number in numbers.items()):
        return [code for code in open_codes if numbers[code] == 0]  # OPC UA
    if all(fold(code) in (YES | NO) - {"0", "1"} for code in names):
        return [code for code in names if fold(code) in YES]
    rows = {code: codes.words.codes == names.index(code) for code in open_codes}
    live = [code for code in open_codes if _varies(values.values[rows[code]])]
    # Empty cells are good, and may be the majority. Without one, nothing is thrown away.
    if (codes.words.codes < 0).mean() > 0.5:
        return []
    clear = [code for code in open_codes if rows[code].mean() >= _CLEAR_MAJORITY]
    return [code for code in clear if code in live] or live or clear


def _varies(values: np.ndarray) -> bool:
    """Under a bad code, historians write nothing, 0 or some other fixed number."""
    return len(np.unique(values[~np.isnan(values)])) > 1
