"""What a reader of a scored row should know about it."""

from enum import IntFlag, auto
from functools import cache

import numpy as np

from forewarn.core.arrays import Array


class Flag(IntFlag):
    """docs/scoring.md says what each means."""

    NO_MACHINE_OR_TIME = auto()
    REPEATED = auto()
    LATE = auto()
    NOT_RUNNING = auto()
    WARM_UP = auto()
    NEW_MACHINE = auto()
    NO_BASELINE = auto()
    MISSING_READING = auto()
    UNSEEN_CATEGORY = auto()
    UNSEEN_CONDITION = auto()
    STUCK = auto()
    AFTER_GAP = auto()
    DATED_AHEAD = auto()
    SILENT = auto()


# Such a reading is not taken into its machine's history.
SET_ASIDE = Flag.NO_MACHINE_OR_TIME | Flag.REPEATED | Flag.LATE | Flag.DATED_AHEAD


@cache
def flag_words(flags: int) -> str | None:
    """As the `flags` column spells them; None for no flag."""
    words = (str(flag.name).lower().replace("_", " ") for flag in Flag(flags))
    return "; ".join(words).replace("warm up", "warm-up") or None


def has_flag(column: Array, wanted: Flag) -> Array:
    """Which cells of a `flags` column name any of the wanted flags."""
    words = set(str(flag_words(wanted)).split("; "))
    cells = column.tolist()
    marked = {cell for cell in set(cells) if cell and not words.isdisjoint(cell.split("; "))}
    return np.array([cell in marked for cell in cells], bool)
