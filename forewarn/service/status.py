"""The one status of a machine, and how urgent it is, from its latest scored row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from forewarn.core.clock import Clock

Row = Mapping[str, Any]  # one scored row, with None for what is not judged

# From the most urgent to the least. Machines with an open alarm that somebody has dealt with, or
# whose cause has gone, take the statuses "cleared", "shelved", "closed" and "repaired".
STATUSES = (
    "alarm", "abnormal", "stuck", "silent", "cleared", "not judged",
    "shelved", "closed", "repaired", "ok", "stopped", "failed", "out of service",
)  # fmt: skip
ABSENCES = {
    "failed": "It has failed, and has not run since",
    "out of service": "It stopped reporting long ago",
}
_ONLY_ABNORMAL = "health_alarm"  # says that a machine is unlike its past, not that it will fail
_TIMES_LEFT = ("time_to_limit", "remaining")
_HOUR = 3_600
_SEVERITIES = ("risk", "chance_of_limit", "health")


@dataclass(frozen=True)
class Status:
    """What to call a machine and why. The highest `urgency` is to be looked at first."""

    name: str
    reason: str | None
    urgency: tuple[float, ...]


def machine_status(row: Row, alarms: Mapping[str, str], silent: bool = False) -> Status:
    """`alarms` gives the reason column of each alarm column, the most important first.

    Among machines of one status, the one with the least time left comes first, then the riskiest.
    """
    name, reason = _name_and_reason(row, alarms, silent)
    # Remaining life is in hours, and the time to a limit in seconds, so each is its own key.
    soonest = (-inf if row.get(column) is None else -row[column] for column in _TIMES_LEFT)
    severities = (row.get(column) or 0 for column in _SEVERITIES)
    return Status(name, reason, (rank(name), *soonest, *severities))


def is_judged(row: Row, alarms: Iterable[str]) -> bool:
    """Whether any of these alarm columns says on or off."""
    return any(row.get(alarm) is not None for alarm in alarms)


def is_stopped(row: Row) -> bool:
    """Whether the machine stood still at this reading."""
    return "not running" in (row.get("flags") or "")


def time_left(row: Row, clock: Clock) -> str | None:
    """The sooner of the remaining life and the time to the limit, in words such as "about 31 h"."""
    spans = [
        row[column] * clock_units(column, clock)
        for column in _TIMES_LEFT
        if row.get(column) is not None
    ]
    if not spans:
        return None
    unit, size = clock.unit_for(min(spans))
    amount = min(spans) / size
    return f"about {amount:,.0f} {unit}" if amount >= 1 else "none"


def clock_units(column: str, clock: Clock) -> float:
    """How many of the clock's units one unit of a column of time spans is."""
    return _HOUR if column.startswith("remaining") and clock.kind == "dates" else 1


def rank(status: str) -> int:
    """Higher for a more urgent status."""
    return len(STATUSES) - STATUSES.index(status)


def _name_and_reason(row: Row, alarms: Mapping[str, str], silent: bool) -> tuple[str, str | None]:
    flags = (row.get("flags") or "").split("; ")
    if on := [alarm for alarm in alarms if row.get(alarm)]:
        name = "abnormal" if on == [_ONLY_ABNORMAL] else "alarm"
        reason = next(filter(None, (row.get(alarms[alarm]) for alarm in on)), None)
        if silent:
            reason = ". ".join(filter(None, [reason, "It has since stopped reporting"]))
        return name, reason
    if silent or "silent" in flags:
        return "silent", "It has stopped reporting"
    if "stuck" in flags:
        return "stuck", "A sensor repeats one value, which can hide a fault"
    if is_stopped(row):
        return "stopped", None
    if not is_judged(row, alarms):
        return "not judged", (row.get("flags") or "").capitalize() or None
    return "ok", None
