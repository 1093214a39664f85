"""Matching names and words the way people mean them: case, accents and spacing aside."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from forewarn.core.errors import ForewarnError, suggestion

# Units that would become another if their case were ignored: pA is not Pa, nor mW MW.
_CASED_UNIT = re.compile(r"(?<![^\W\d_])(pA|m(?:Wh|W|Pa|Hz|S|J|N|Ω))(?![^\W_])")
_BRACKETED = re.compile(r"\s*[\[(]([^\[\]()]*)[\])]\s*$")


@lru_cache(maxsize=65_536)
def fold(text: str) -> str:
    """The text without differences of case, accents and spacing."""
    parts = _CASED_UNIT.split(text)  # every second part is such a unit
    lowered = "".join(part if at % 2 else part.casefold() for at, part in enumerate(parts))
    plain = unicodedata.normalize("NFKD", lowered)
    if not plain.isascii():
        plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    folded = " ".join(plain.replace("_", " ").replace("\ufeff", "").split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", folded)  # a spreadsheet turns machine 7 into 7.0


@lru_cache(maxsize=65_536)
def loosely(text: str) -> str:
    """As `fold`, and without leading zeros and idle punctuation: 'P-007' is 'p7'.

    Punctuation that carries meaning stays: a break between two numbers (P10.3 is not P103),
    a sign (V+ is not V-) and a percent sign.
    """
    unpadded = re.sub(r"(?<!\d)(?<!\d[.,])0+(?=\d)", "", fold(text))
    return "".join(
        "." if between_numbers else kept
        for between_numbers, kept in re.findall(
            r"((?<=\d)[^\w+%]+(?=\d))|(\w+|[+%]|-$|^-(?=\d))", unpadded
        )
    )


def without_unit(name: str) -> str:
    """'Torque' for 'Torque [Nm]'."""
    return _BRACKETED.sub("", name) or name


def unit_in(name: str) -> str:
    """'Nm' for 'Torque [Nm]', and nothing for a name without brackets at its end."""
    found = _BRACKETED.search(name)
    return found[1].strip() if found and found.start() else ""


def words_in(name: str) -> set[str]:
    """The words of a name: 'machineID' and 'Machine ID' both have 'machine' and 'id'."""
    return set(re.findall(r"[^\W\d]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def vocabulary(words: str) -> frozenset[str]:
    """The space-separated words, folded, for comparison with `words_in`."""
    return frozenset(map(fold, words.split()))


def find(name: str, available: Sequence[str]) -> str | None:
    """The one name that `name` means. 'Torque' finds 'Torque [Nm]', but '[K]' never '[°C]'."""
    if name in available:
        return name
    for same in (
        lambda other: fold(other) == fold(name),
        lambda other: loosely(other) == loosely(name) != "",
        lambda other: (
            fold(without_unit(other)) == fold(name) or fold(other) == fold(without_unit(name))
        ),
    ):
        if matches := [other for other in available if same(other)]:
            return matches[0] if len(matches) == 1 else None
    return None


def require(name: str, available: Sequence[str], key: str, among: str = "a sensor") -> str:
    """As `find`, for a name that the param `key` gives."""
    if (found := find(name, available)) is None:
        hint = suggestion(name, available) or f" There are: {listed(available)}."
        raise ForewarnError(f"{key} names '{name}', which is not {among}.{hint}")
    return found


def listed(names: Iterable[object], most: int = 6) -> str:
    """The first few names with commas between them, and a count of the rest."""
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 'pump 2' before 'pump 10'."""
    return [
        (int(digits or -1), text) for digits, text in re.findall(r"(\d{1,18})|(\D+)", fold(name))
    ]
