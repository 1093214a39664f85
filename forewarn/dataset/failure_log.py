"""A maintenance log: failures and planned work, matched to machines and placed in time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.core.arrays import Array
from forewarn.core.clock import DAY
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Log, Read
from forewarn.dataset.dataset import RUNNING, TIME
from forewarn.dataset.intake import Intake
from forewarn.sources.cells import Cells, Words, joined
from forewarn.sources.files import read_whole
from forewarn.sources.names import fold, listed, loosely, vocabulary
from forewarn.sources.numbers import numbers
from forewarn.sources.schema import Schema
from forewarn.sources.times import as_dates, seconds, with_time_of_day

VERDICT_KIND = "forewarn verdict"  # on an alarm, in exported feedback; it renews nothing
WITHOUT_KIND = "entries without a kind"
LOOSE_MATCH = "the log's "  # starts the counts' keys that report one
_LIST_THE_KIND = "Add it to log.failures, log.repairs or log.ignored."
_STEPS_IN_A_STOP = 1.5
_HAS_TIME_OF_DAY = r"\d[:h時]\d\d|[T_ ]\d{6}|T\d{4}|^\d{9}|^\d{5}[.,]\d|^(\d+\D+){3}\d"
_LONG_LOG = 200  # rows
_NO_COMPONENT = vocabulary("all whole complete full machine unit overhaul none na n/a -")


class Work(NamedTuple):
    """One time out of service."""

    start: float  # the machine failed, or was taken out
    end: float  # it was back in service, as new
    failed: bool


def match_machines(names: Iterable[str], machines: Iterable[str]) -> dict[str, str]:
    """Which machine each of a log's names means: 'p-101' is 'P101', unless two could be."""
    machines = list(machines)
    exact, loose = {fold(name): name for name in machines}, Counter(map(loosely, machines))
    similar = {loosely(name): name for name in machines if loose[loosely(name)] == 1}
    found = {name: exact.get(fold(name)) or similar.get(loosely(name)) for name in names}
    return {name: machine for name, machine in found.items() if machine}


def times_in(cells: Cells, column: str, schema: Schema) -> Array:
    """A log's column of times, on the readings' clock."""
    if schema.clock.kind != "dates":
        return numbers(cells, column, schema.read.decimal)
    return seconds(cells, column, schema.read, np.arange(len(cells)))  # no order is assumed


def with_hours(cells: Cells, log: Log) -> Cells:
    """The log with the time of day joined to the date, where it keeps them apart."""
    if not (log.time and (date := cells.find(log.time))):
        return cells
    dated = with_time_of_day(cells, date, Read(time_of_day=log.time_of_day))
    return replace(cells, columns=cells.columns | dated.columns)


def read_log(path: Path, schema: Schema) -> Cells:
    """A table of entries, whose numbers and dates are spelled like those of the readings."""
    layout: dict[str, Any] = {"header": [], "sheet": None, "files": None}
    cells = read_whole(path, schema.read.model_copy(update=layout))
    if len(cells) > _LONG_LOG and all(map(cells.find, schema.sensors)):
        raise ForewarnError(f"{path} holds readings. Give a log, with a row for each repair.")
    return cells


def read_logs(paths: Sequence[Path], schema: Schema) -> Cells:
    """Several exports of one log, which must have the same columns, as one.

    The service's feedback has only the columns that the params name.
    """
    logs = [read_log(path, schema) for path in paths]
    logs.sort(key=lambda log: bool(log.find(VERDICT_KIND)))
    for log in (log for log in logs[1:] if not log.find(VERDICT_KIND)):
        if len(log.columns) != len(logs[0].columns) or not all(map(log.find, logs[0].columns)):
            raise ForewarnError(
                f"{log.source} has other columns than {logs[0].source}: {listed(log.columns)}. "
                "Name them alike or, if it lists replacements, give it with --repairs."
            )
    return replace(joined(logs), source=" and ".join(log.source for log in logs))


def components_in(cells: Cells, column: str | None) -> Array:
    """Each entry's component, or "" where it is about the whole machine."""
    if not column:
        return np.full(len(cells), "", object)
    words = Words.from_column(cells[column])
    names = ["" if fold(name) in _NO_COMPONENT else name for name in words.names]
    return np.array([*names, ""], object)[words.codes]


def known_at(cells: Cells, column: str, schema: Schema) -> Array:
    """When each entry can first have been known: given only a day, at its end."""
    return times_in(cells, column, schema) + DAY * date_only(cells, column, schema)


def usual_downtime(log: Log, schema: Schema, horizon: float | None) -> float | None:
    """For entries without an end. None where the readings show when a machine runs again."""
    if log.downtime is not None:
        return schema.clock.span(log.downtime, "log.downtime")
    return None if schema.running else horizon


def logged_work(
    entries: pd.DataFrame,
    table: pd.DataFrame,
    machines: dict[str, slice],
    step: float,
    downtime: float | None,
    counts: Counter[str],
) -> dict[str, list[Work]]:
    """The work on each of the table's machines, in order. `counts` learns of merged entries."""
    time, running = table[TIME].to_numpy(), table[RUNNING].to_numpy()
    work = {}
    for name, logged in entries[entries["machine"].isin(machines)].groupby("machine"):
        rows = machines[name]
        stops = _Stops.between(time[rows][running[rows] != 0], step)
        placed = [_placed(entry, stops, downtime) for entry in logged.itertuples()]
        work[name] = merged_work(sorted(placed), counts)
    return work


def read_entries(
    paths: Sequence[Path], log: Log, schema: Schema, machines: list[str], intake: Intake
) -> pd.DataFrame:
    """The usable entries, by machine and time. `intake` learns what became of the others."""
    counts = intake.log
    if not log.time or not schema.time or (not log.unit and len(machines) > 1):
        raise ForewarnError(
            "A failure log needs data.time, log.time and, with several machines, log.unit. "
            "Name those columns."
        )
    cells = with_hours(read_logs(paths, schema), log)
    names = (
        Words.from_column(cells[log.unit]) if log.unit else Words.repeated(machines[0], len(cells))
    )
    matches = match_machines(names.names, machines)
    intake.unmatched += [name for name in names.names if name not in matches]
    for name, machine in matches.items():
        if fold(name) != fold(machine):
            counts[f"{LOOSE_MATCH}'{name}' is taken for '{machine}'"] += 1
    entries = pd.DataFrame(
        {
            "machine": pd.Series(names.categorical()).astype(object).map(matches),
            "start": times_in(cells, log.time, schema),
            "end": times_in(cells, log.end, schema) if log.end else np.nan,
            "failed": failed_in(cells, log),
            "component": components_in(cells, log.component),
            "date_only": date_only(cells, log.time, schema),
            "end_date_only": date_only(cells, log.end, schema) if log.end else False,
        }
    )
    if log.kind:
        has_no_kind = (Words.from_column(cells[log.kind]).codes < 0) & entries["failed"].isna()
        counts[WITHOUT_KIND] += int(has_no_kind.sum())
        entries = entries[~has_no_kind]
    for reason, column in [
        ("ignored kinds", "failed"),
        ("unknown machines", "machine"),
        ("entries without a time", "start"),
    ]:
        counts[reason] += int(entries[column].isna().sum())
        entries = entries.dropna(subset=column)
    meant = len(cells) - counts["ignored kinds"] - counts[WITHOUT_KIND]
    if entries.empty and meant and not intake.sampled:
        raise ForewarnError(
            f"{cells.source}: no entry has both a time and a known machine. "
            f"It names {listed(names.names)}; "
            f"the data has {listed(machines)}. Check log.unit and log.time."
        )
    counts["dates without a time"] += int(entries["date_only"].sum())
    return entries


def failed_in(cells: Cells, log: Log, remedy: str = _LIST_THE_KIND) -> Array:
    """1 for a failure, 0 for planned work, NaN for an entry that changes nothing."""
    if not log.kind:
        return np.ones(len(cells))
    kinds = Words.from_column(cells[log.kind])
    lists = [([VERDICT_KIND, *log.ignored], np.nan), (log.repairs, 0.0), (log.failures, 1.0)]
    meaning = {fold(word): value for words, value in lists for word in words}
    for code, kind in enumerate(kinds.names):
        if fold(kind) not in meaning:
            row = int(np.argmax(kinds.codes == code))
            raise cells.error(log.kind, row, f"is a new kind of entry. {remedy}")
    # An entry of no kind changes nothing, unless one of the lists has the empty word.
    return np.array([meaning.get(fold(kind), np.nan) for kind in [*kinds.names, ""]])[kinds.codes]


def date_only(cells: Cells, column: str, schema: Schema) -> Array:
    """Which entries give a day but no time of day, where the readings are finer than that."""
    if schema.clock.kind != "dates" or schema.clock.step >= DAY:
        return np.zeros(len(cells), bool)
    text = cells[column].cast(pa.string()).fill_null("")
    timed = pc.match_substring_regex(text, _HAS_TIME_OF_DAY).to_numpy(zero_copy_only=False)
    times = as_dates(times_in(cells, column, schema)).dropna()
    local = times.tz_localize("UTC").tz_convert(schema.read.timezone).tz_localize(None)
    # A spreadsheet writes a bare date as its midnight.
    return ~timed | (len(times) > 2 and (times.is_normalized or local.is_normalized))


class _Stops(NamedTuple):
    """The times in which a machine gave no reading while running. The last never ends."""

    began: Array
    ended: Array
    step: float

    @classmethod
    def between(cls, running: Array, step: float) -> Self:
        last_before = np.flatnonzero(np.diff(running, append=np.inf) > _STEPS_IN_A_STOP * step)
        return cls(running[last_before] + step, np.append(running, np.inf)[last_before + 1], step)

    def longest_start(self, day: float) -> float | None:
        """When the longest of the stops that began on this day did."""
        first, last = np.searchsorted(self.began, [day, day + DAY])
        lengths = self.ended[first:last] - self.began[first:last]
        return self.began[first + lengths.argmax()] if len(lengths) else None

    def end_around(self, time: float) -> float | None:
        """When the stop ended that is under way at this time, or begins within two steps."""
        at = np.searchsorted(self.ended, time, side="right")
        under_way = at < len(self.began) and self.began[at] <= time + 2 * self.step
        return self.ended[at] if under_way else None


def _placed(entry: Any, stops: _Stops, downtime: float | None) -> Work:
    """When the machine went out of service and came back, as far as the readings can tell."""
    start = latest_start = entry.start
    if entry.date_only:
        # It failed at the day's longest stop. With none, no reading of that day can be trusted.
        stopped = stops.longest_start(start)
        start, latest_start = (start, start + DAY) if stopped is None else (stopped, stopped)
    resumed = stops.end_around(latest_start)
    if entry.end >= entry.start and not entry.end_date_only:
        back = max(entry.end, latest_start)
    elif entry.end >= entry.start - DAY:  # only the day of the end is known
        resumed_by_then = resumed is not None and resumed >= entry.end
        back = resumed if resumed_by_then else max(entry.end + DAY, latest_start)
    else:
        back = latest_start + (downtime or 0) if resumed is None else resumed
    record_ends = stops.began[-1] if len(stops.began) else -np.inf
    back = min(back, max(record_ends, latest_start + stops.step))
    return Work(float(start), float(back), bool(entry.failed))


def merged_work(entries: list[Work], counts: Counter[str]) -> list[Work]:
    """Entries during another's downtime, such as a second report or the repair, belong to it."""
    merged: list[Work] = []
    for entry in entries:
        if merged and entry.start <= merged[-1].end:
            last = merged.pop()
            entry = Work(last.start, max(last.end, entry.end), last.failed or entry.failed)
            counts["merged into another entry"] += 1
        merged.append(entry)
    counts["failures"] += sum(entry.failed for entry in merged)
    counts["planned work"] += sum(not entry.failed for entry in merged)
    return merged
