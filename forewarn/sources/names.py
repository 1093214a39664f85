"""Matching names and words the way people mean them: case, accents and spacing aside."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from forewarn.core.errors import ForewarnError, suggestion


@lru_cache(maxsize=65_536)
def fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    folded = " ".join(plain.replace("_", " ").replace("\ufeff", "").split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", folded)  # a spreadsheet turns machine 7 into 7.0


def loosely(text: str) -> str:
    """Also without punctuation and leading zeros: 'P-007' is 'p7'."""
    return re.sub(r"[\W_]+", "", re.sub(r"(?<!\d)0+(?=\d)", "", fold(text)))


def without_unit(name: str) -> str:
    return re.sub(r"\s*[\[(][^\[\]()]*[\])]\s*$", "", name) or name


def words_in(name: str) -> set[str]:
    """The words of a name: 'machineID' and 'Machine ID' both have 'machine' and 'id'."""
    return set(re.findall(r"[^\W\d]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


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
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 'pump 2' before 'pump 10'."""
    return [
        (int(digits or -1), text) for digits, text in re.findall(r"(\d{1,18})|(\D+)", fold(name))
    ]
