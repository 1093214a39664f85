"""`score --page`: what is kept of each piece of the input, and the page that is made of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from forewarn.bundle.bundle import Bundle
from forewarn.core.arrays import Array, runs
from forewarn.core.errors import ForewarnError
from forewarn.dataset.lives import Repairs
from forewarn.features.flags import SET_ASIDE, has_flag
from forewarn.scoring.model import Scores
from forewarn.scoring.scorer import EXPECTED, STUCK
from forewarn.service.episodes import Episodes
from forewarn.service.output import records
from forewarn.service.page.document import saved_page
from forewarn.service.page.fleet import Entry, machine_entry, most_urgent_first, urgency
from forewarn.service.page.history import History, gaps_in, history_answer, thinned
from forewarn.service.page.overview import overview
from forewarn.service.status import Row
from forewarn.service.summary import Summary
from forewarn.sources.cells import Words
from forewarn.sources.names import fold
from forewarn.sources.schema import Readings

NUMBERS = 2_400_000  # in all the histories of a page, which keeps it small enough to mail
SNAPSHOTS = 500
_POINTS = (24, 1_500)  # the fewest and the most of one machine
_KEPT_POINTS = 400  # of every machine at least, until it is known which are urgent
_DETAILED = 50  # about so many of the most urgent machines get the most detail
_EPISODE_ROWS = 250  # at a time, since a stretch with no alarm is passed over quickly
_MOST_EPISODES = 30  # of one machine


def require_page_name(path: Path) -> None:
    """So that a slip cannot overwrite data or a model."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ForewarnError(f"Cannot write {path}. Give --page a name that ends in .html.")


@dataclass
class _Past:
    """One machine's rows so far, thinned as they come."""

    history: History | None = None
    gaps: list[list[float]] = field(default_factory=list)
    rows: int = 0  # before thinning

    def extend(self, later: History, step: float, points: int) -> None:
        self.rows += len(later.time)
        if self.history is None:
            self.gaps, self.history = gaps_in(later.time, step), later
        else:
            self.gaps += gaps_in(np.append(self.history.time[-1], later.time), step)
            self.history = self.history.followed_by(later)
        if len(self.history.time) > 2 * points:
            self.history = thinned(self.history, points)


class Recorder:
    """Takes scored pieces in order of time, in memory that follows the machines, not the rows."""

    def __init__(self, bundle: Bundle, repairs: Repairs) -> None:
        self._overview, self._bundle, self._schema = overview(bundle), bundle, bundle.schema
        self._scorer = bundle.scorer(repairs=repairs)  # scores nothing, but knows every repair
        figures = self._overview["figures"]
        shown = {figure[key] for figure in figures for key in ("name", "low", "high")}
        self._charted = [name for name in self._scorer.figures if name in shown]
        self._charted += self._scorer.alarms
        self._rows_in_all = NUMBERS // (len(self._charted) + 2 * len(self._schema.sensors))
        self._episodes = Episodes(self._scorer.alarms, self._schema.clock, self._schema.sensors)
        self._pasts: dict[str, _Past] = defaultdict(_Past)
        self._snapshots: list[Entry] = []
        self._added = self._named = 0  # rows

    def add(self, readings: Readings, scores: Scores) -> None:
        """The next piece, in which rows may stand in any order.

        The scores that are by sensor, EXPECTED and STUCK, are taken out of `scores`.
        """
        expected, stuck = scores.pop(EXPECTED), scores.pop(STUCK)
        stopped = (readings.running == 0)[:, None]  # a stop's zeros would flatten every chart
        piece = History(
            readings.time,
            {name: scores[name] for name in self._charted},
            dict(
                zip(self._schema.sensors, np.where(stopped, np.nan, readings.values).T, strict=True)
            ),
            dict(zip(self._schema.sensors, expected.T, strict=True)),
        )
        if self._schema.series:
            self._add_histories(readings.unit, piece, scores | {STUCK: stuck})
        else:
            self._add_snapshots(piece, scores)
        self._added += len(readings)

    def name_rows(self, keys: Mapping[str, pa.Array]) -> None:
        """Names the snapshots that are kept, from the key columns of the next rows added."""
        first, self._named = self._named, self._named + len(next(iter(keys.values())))
        for entry in self._snapshots:
            if first <= entry["row"] < self._named:
                at = entry["row"] - first
                entry["machine"] = ", ".join(f"{key} {keys[key][at]}" for key in keys)

    def _add_histories(self, machines: Words, piece: History, scores: Scores) -> None:
        order = np.flatnonzero(~has_flag(scores["flags"], SET_ASIDE) & (machines.codes >= 0))
        order = order[np.lexsort((piece.time[order], machines.codes[order]))]
        count = len(self._pasts.keys() | set(machines.names))
        points = int(np.clip(self._rows_in_all / max(count, 1), _KEPT_POINTS, _POINTS[1]))
        for rows in (order[run] for run in runs(machines.codes[order])):
            name = machines.names[machines.codes[rows[0]]]
            past, time = self._pasts[name], piece.time[rows]
            if self._schema.time is None:
                time = past.rows + 1.0 + np.arange(len(rows))
            past.extend(piece.at(rows, time), self._schema.clock.step, points)
            for start in range(0, len(rows), _EPISODE_ROWS):
                part = slice(start, start + _EPISODE_ROWS)
                names, scored = [name] * len(time[part]), _taken(scores, rows[part])
                self._episodes.update(names, time[part], scored, self._last_repair)
        self._episodes.notices.clear()

    def _add_snapshots(self, piece: History, scores: Scores) -> None:
        """Only the most urgent rows are kept, each with its readings."""
        alarms = [scores[name] != 1 for name in reversed(self._scorer.alarms)]
        rows = np.lexsort((-scores[self._scorer.figures[0]], *alarms))[:SNAPSHOTS]
        scored = records({}, _taken(scores, rows), self._scorer.alarms)
        for at, row in zip(rows, scored, strict=True):
            history = piece.at(np.array([at]), np.zeros(1))
            entry = self._entry("", row, np.nan, np.nan, history=history)
            self._snapshots.append(entry | {"row": self._added + int(at)})
        self._snapshots.sort(key=urgency, reverse=True)
        del self._snapshots[SNAPSHOTS:]

    def _repairs(self, machine: str) -> list[float]:
        return self._scorer.tracker.repairs.get(fold(self._bundle.lives.identify(machine)), [])

    def _last_repair(self, machine: str, time: float) -> float:
        return max((repair for repair in self._repairs(machine) if repair <= time), default=-np.inf)

    def _entry(self, name: str, row: Row, time: float, now: float, **more: Any) -> Entry:
        row = {column: row[column] for column in self._scorer.columns}
        alarms, clock = self._overview["alarms"], self._schema.clock
        return machine_entry(name, row, time, now, alarms, clock, **more)

    def page(self, summary: Summary, source: Path) -> str:
        """The whole document. `summary` is of the same pieces."""
        status = self._overview | {"title": f"Fleet · {source.resolve().name}"}
        if self._schema.series:
            ends = (past.history.time[-1] for past in self._pasts.values() if past.history)
            status["now"] = now = float(max(ends, default=0))
            return saved_page(status, *self._machines(summary, now))
        if summary.rows > SNAPSHOTS:
            status["remark"] = f"These are the {SNAPSHOTS} most urgent of {summary.rows:,} rows."
        entries, seen = most_urgent_first(self._snapshots), Counter[str]()
        for entry in entries:  # the page finds a row by its name, which rows may share
            seen[name := entry["machine"]] += 1
            entry["machine"] = name if seen[name] == 1 else f"{name} ({seen[name]})"
        histories = [history_answer(entry["machine"], entry.pop("history"), 1) for entry in entries]
        return saved_page(status, entries, histories)

    def _machines(self, summary: Summary, now: float) -> tuple[list[Entry], Iterator[Entry]]:
        """The fleet, and each machine's history. The more urgent get more detail."""
        histories = {name: past.history for name, past in self._pasts.items() if past.history}
        silent = summary.silent & histories.keys()
        expected = silent - summary.absences.keys()
        self._episodes.gone(silent - expected)
        self._episodes.silent({name: float(histories[name].time[-1]) for name in expected})
        episodes = defaultdict(list)
        for episode in self._episodes.changed.values():
            episodes[episode.machine].append(episode.public())
        entries = []
        for name, history in histories.items():
            (_, time), row = summary.latest[name]
            time = time if self._schema.time else float(history.time[-1])
            standing = [episode for episode in episodes[name] if episode["state"] != "closed"]
            repaired = time < self._last_repair(name, now)
            handling = {
                "silent": name in silent,
                "episodes": standing or None,
                "repaired": repaired,
                "absence": summary.absences.get(name),
            }
            entries.append(self._entry(name, row, time, now, **handling))
        entries = most_urgent_first(entries)
        shares = 1 / (np.arange(len(entries)) + _DETAILED)
        points = (self._rows_in_all * shares / shares.sum()).clip(*_POINTS).astype(int)

        def answer(entry: Entry, most: int) -> dict[str, Any]:
            name, step = entry["machine"], self._schema.clock.step
            history, latest = histories[name], episodes[name][-_MOST_EPISODES:]
            repairs = [time for time in self._repairs(name) if history.time[0] < time <= now]
            return history_answer(
                name, history, step, most, repairs, latest, self._pasts[name].gaps
            )

        return entries, map(answer, entries, points.tolist())


def _taken(scores: Scores, rows: Array) -> Scores:
    return {name: values[rows] for name, values in scores.items()}
