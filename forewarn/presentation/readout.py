"""How a scored column is shown to someone who watches machines."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Readout:
    """One figure of the fleet page: a column of its list, and a tile and a chart of a machine."""

    name: str  # of the scored column
    label: str
    help: str = ""
    # A span is a length of time. So is a deadline, which is shown as the moment when it ends.
    kind: Literal["number", "share", "span", "deadline"] = "number"
    scale: float = 1  # of a length of time: the clock's units in one of the column's
    low: str | None = None  # the columns of its 90% interval
    high: str | None = None
    limit: float | None = None
    alarm: str | None = None  # the column of the alarm that it drives
    sensor: str | None = None  # the one in whose unit it is
