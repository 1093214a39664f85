"""Which values a historian itself says are unusable, after OPC DA, OPC UA and flag columns."""

import re
from collections.abc import Sequence

import numpy as np

from forewarn.core.arrays import Array
from forewarn.sources.cells import Cells, Words
from forewarn.sources.flags import NO, YES
from forewarn.sources.names import fold, vocabulary, words_in

_GOOD = vocabulary("good ok okay valid gut gültig bon bonne bueno buena")
_BAD = vocabulary(
    "bad uncertain questionable doubtful suspect invalid error fail failure stale not non no "
    "schlecht unsicher ungültig nicht"
)
_FILLERS = vocabulary("is value quality flag data")
_DA_QUALITY_BITS = 0xC0  # both set: good. The lower bits give the cause, the upper byte is free
_DA_LARGEST = 0xFFFF
_UA_SEVERITY_BITS = 0xC000_0000  # neither set: good


def standard_meaning(code: str) -> bool | None:
    """Whether a quality code means good, where OPC settles it.

    0 is left open: it is Bad in OPC DA, but Good in OPC UA and several historians.
    """
    number = code_number(code)
    if number is None:
        words = words_in(code)
        # OPC's names start with the verdict: GoodNoData, 'Good: Non-specific', BadNotConnected.
        if fold(code).startswith("good") or (words & _GOOD and not words & _BAD):
            return True
        return False if words & _BAD or fold(code).startswith(("bad", "uncertain")) else None
    if not 0 <= number <= _DA_LARGEST:
        return number > 0 and not number & _UA_SEVERITY_BITS
    return True if number & _DA_QUALITY_BITS == _DA_QUALITY_BITS else None


def code_number(code: str) -> int | None:
    """A code written as a decimal or hexadecimal number."""
    if re.fullmatch(r"-?[0-9]{1,12}", fold(code)):
        return int(fold(code))
    digits = re.fullmatch(r"(?:0x|16#)([0-9a-f]{1,8})", fold(code))
    return int(digits[1], 16) if digits else None


def flag_meaning(column: str) -> bool | None:
    """True for a column such as IsGood, False for one such as Questionable, else None."""
    words = words_in(column.lower().removeprefix("is") if column.islower() else column) - _FILLERS
    if len(words) != 1:
        return None
    return True if words <= _GOOD else False if words <= _BAD else None


def poor_by_code(codes: Words, also_good: Sequence[str]) -> Array:
    """Which rows have a code that is neither empty, good by the standards, nor in `also_good`."""
    listed = set(map(fold, also_good))
    poor = [not (fold(code) in listed or standard_meaning(code)) for code in codes.names]
    return codes.lookup(poor) == 1


def poor_by_flags(cells: Cells) -> Array:
    """Which rows of a long-form export a yes-or-no column marks as unusable."""
    poor = np.zeros(len(cells), bool)
    for name, column in cells.columns.items():
        if (means_good := flag_meaning(name)) is not None:
            words, against = Words.from_column(column), NO if means_good else YES
            poor |= words.lookup([fold(word) in against for word in words.names]) == 1
    return poor
