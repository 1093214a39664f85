"""Lengths of time, as users write them and as the report says them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from forewarn.core.errors import ForewarnError

Duration = float | str

DAY = 86_400
_YEAR_10000 = 253_402_300_800  # seconds
_SECONDS = {
    **dict.fromkeys(["ms"], 0.001),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3_600),
    **dict.fromkeys(["d", "day", "days"], DAY),
    **dict.fromkeys(["w", "week", "weeks"], 7 * DAY),
}
_COUNTS = {"", "cycle", "cycles", "row", "rows", "step", "steps", "reading", "readings"}


def parse_duration(duration: Duration) -> tuple[float, bool]:
    """The amount, and whether it is in seconds rather than a plain count."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", str(duration).lower())
    if not match or match[2] not in {*_SECONDS, *_COUNTS}:
        raise ValueError("write a length such as 30, 90s, 15min, 24h or 7d")
    return float(match[1]) * _SECONDS.get(match[2], 1), match[2] in _SECONDS


@dataclass(frozen=True)
class Clock:
    """What time means in a data set. Times are floats: UTC seconds, a count, or row numbers."""

    kind: Literal["dates", "counter", "rows"]
    step: float = 1.0  # the usual time between a machine's readings
    counts: str = "cycles"  # the unit of a counter

    def span(self, duration: Duration, key: str) -> float:
        """A length in this clock's units. `key` names the param for an error."""
        amount, in_seconds = parse_duration(duration)
        if in_seconds and self.kind != "dates":
            raise ForewarnError(
                f"{key} is {duration}, but the data has no dates or times. "
                "Give a plain number, counted like the time column or in rows."
            )
        if amount and not in_seconds and self.kind == "dates":
            raise ForewarnError(f"{key} is {amount:g} of what? Add a unit, as in {amount:g}h.")
        return amount

    def readings(self, duration: Duration, key: str) -> int:
        """A length in readings. Here a plain number is already one."""
        amount, in_seconds = parse_duration(duration)
        return max(1, round(self.span(duration, key) / self.step if in_seconds else amount))

    def unit_for(self, span: float) -> tuple[str, float]:
        """The name and size of the unit in which `span` reads best."""
        if self.kind != "dates":
            return (self.counts if self.kind == "counter" else "readings"), 1.0
        units = [("days", DAY, 3), ("h", 3_600, 2), ("min", 60, 3)]
        return next(((name, size) for name, size, least in units if span >= least * size), ("s", 1))

    def say_time(self, time: float) -> str:
        """A moment, as a message gives it: in UTC, or as the count."""
        if self.kind != "dates" or not 0 <= time < _YEAR_10000:
            return f"{time:g}"
        return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"

    def say(self, span: float) -> str:
        name, size = self.unit_for(span)
        return f"{round(span / size, 1):,.10g} {name}"
