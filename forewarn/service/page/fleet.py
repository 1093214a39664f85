"""The fleet as the page lists it: one entry for each machine, the most urgent first."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from typing import Any

from forewarn.core.clock import Clock
from forewarn.service.status import ABSENCES, Row, Status, machine_status, rank, time_left

Entry = dict[str, Any]

_URGENCY = "urgency"
_CALLS_FOR_ACTION = ("alarm", "abnormal", "stuck", "silent")


def machine_entry(
    machine: str,
    row: Row,
    time: float,
    now: float,
    alarms: Mapping[str, str],
    clock: Clock,
    silent: bool = False,
    episodes: Sequence[Mapping[str, Any]] | None = None,
    repaired: bool = False,
    absence: str | None = None,
    judged: tuple[float, Row] | None = None,
    **more: Any,
) -> Entry:
    """A machine's line in the fleet, from its latest scored `row`, which was read at `time`.

    `episodes` are its open alarms; None where nobody handles alarms, as on a saved page.
    `repaired` says that it was repaired after that row, and `absence` is one of ABSENCES.
    `judged` is the time and row of an earlier reading, whose figures stand in because this one
    has none. `more` is passed on as it is.
    """
    status = machine_status(row, alarms, silent)
    name, reason = status.name, status.reason
    judged_at = None
    if absence:
        name, reason = absence, ABSENCES[absence]
        row, status = dict.fromkeys(row), Status(name, reason, (time,))
    elif repaired:
        name, reason = "repaired", "No reading has come since the repair"
        row = dict.fromkeys(row)
    elif episodes is not None:
        name, reason = _as_handled(status, episodes)
    if judged and not (absence or repaired):
        judged_at, row = judged[0], {**judged[1], "flags": row["flags"]}
        status = machine_status(row, alarms, silent)  # for its place among its like
    unseen = any(episode["state"] == "new" for episode in episodes or ())
    return {
        "machine": machine,
        "status": name,
        "reason": reason,
        "time_left": time_left(row, clock),
        "time": time if isfinite(time) else None,
        "age": now - time if isfinite(now - time) else None,
        "scores": dict(row),
        "judged": judged_at,
        "episodes": list(episodes or ()),
        _URGENCY: (rank(name), unseen, *status.urgency),
        **more,
    }


def _as_handled(status: Status, episodes: Sequence[Mapping[str, Any]]) -> tuple[str, str | None]:
    """The status and reason, given what people have done about the machine's alarms."""
    standing = [episode for episode in episodes if episode["state"] != "shelved"]
    if episodes and not standing:
        return "shelved", status.reason or episodes[0]["reason"]
    # A machine that stops or goes blind while it alarms has not cleared: it may have broken down.
    for episode in standing if status.name not in ("alarm", "abnormal") else ():
        if episode["kind"] == "condition" and episode["active"]:
            name = "alarm" if episode["priority"] == "high" else "abnormal"
            return name, f"{episode['reason']}. Since then: {status.name}"
    if stuck := [episode for episode in standing if episode["kind"] == status.name == "stuck"]:
        return status.name, stuck[0]["reason"]  # which names the sensor
    if status.name in _CALLS_FOR_ACTION:
        return status.name if standing else "closed", status.reason
    if standing:
        return "cleared", standing[0]["reason"]
    return status.name, status.reason


def urgency(entry: Entry) -> tuple[float, ...]:
    """Higher for an entry that is to be looked at sooner."""
    return tuple(entry[_URGENCY])


def most_urgent_first(entries: Iterable[Entry]) -> list[Entry]:
    """The entries in order and ready for JSON. Equally urgent machines go by name."""
    by_name = sorted(entries, key=lambda entry: entry["machine"])
    ranked = sorted(by_name, key=urgency, reverse=True)
    return [{key: entry[key] for key in entry if key != _URGENCY} for entry in ranked]
