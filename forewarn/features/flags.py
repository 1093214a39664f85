"""What a reader of a scored row should know about it."""

from enum import IntFlag, auto
from functools import cache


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


@cache
def flag_words(flags: int) -> str | None:
    """As the `flags` column spells them; None for no flag."""
    words = (str(flag.name).lower().replace("_", " ") for flag in Flag(flags))
    return "; ".join(words).replace("warm up", "warm-up") or None
