"""Each machine's memory, kept in step with its stored readings.

Readings are stored as they are scored, and a machine's memory only now and then, a few machines at
a time. A memory is a cache: a start replays the readings since it was saved, or all of them if it
was made by another model or release. So a restart, a swap and a late repair all work alike.
"""

import json
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import forewarn
from forewarn.bundle.bundle import Bundle
from forewarn.core import archive, limits
from forewarn.core.arrays import Array, runs
from forewarn.core.errors import ForewarnError
from forewarn.dataset.lives import Repairs
from forewarn.dataset.records import Records
from forewarn.features.batch import PATIENCE
from forewarn.features.branches import Track
from forewarn.features.drift import RecentDrift
from forewarn.features.flags import SET_ASIDE, has_flag
from forewarn.features.memory import Scope, memory_key
from forewarn.scoring.model import Scores
from forewarn.scoring.scorer import last_raised_name
from forewarn.service.output import records
from forewarn.service.state.database import Database
from forewarn.service.state.readings import Layout, StoredReadings
from forewarn.service.status import is_stopped
from forewarn.sources.live.source import Say
from forewarn.sources.names import fold
from forewarn.sources.schema import Readings

_READINGS_PER_SAVE = 256  # of one machine
_ROWS_PER_SAVE = 128  # of any machines: saves are spread out, so that none holds up the feed
_REPLAYED_ROWS = 50_000  # at once
_LEAST_EARLY_READINGS = 200  # kept from a life's start, in case another model's baseline is longer


@dataclass
class Machine:
    """A machine of the feed."""

    id: int
    name: str  # as the feed first spelled it
    drift: RecentDrift
    raised: dict[str, float] = field(default_factory=dict)  # by alarm column: when it last was
    drift_told: set[str] = field(default_factory=set)  # drift comes and goes, and is told once
    readings: int = 0  # how many it has ever had ...
    saved: int = 0  # ... and how many of them its stored memory covers
    time: float = -np.inf  # of its latest reading ...
    latest: dict[str, Any] = field(default_factory=dict)  # ... and that reading's scores
    judged: tuple[float, dict[str, Any]] | None = None  # the same of its latest judged reading

    @property
    def last_ran(self) -> float:
        """The time of its latest reading in service, as far as that is known."""
        if not is_stopped(self.latest):
            return self.time
        return self.judged[0] if self.judged else -np.inf


@dataclass(frozen=True)
class _Memory:
    track: Track | None  # snapshots have none
    time: float
    latest: str  # JSON
    drift: dict[str, str]
    judged: str = "null"  # JSON


class Machines:
    """The scorer, made durable. Call it within a transaction."""

    def __init__(
        self, bundle: Bundle, model: str, database: Database, new: bool, keep: int, say: Say
    ) -> None:
        """`model` is the bundle's id, and `keep` the number of readings kept of each machine."""
        self._bundle, self._database, self._keep, self._say = bundle, database, keep, say
        self._made_by = f"{model} {forewarn.__version__}"
        self.scorer, schema = bundle.scorer(new), bundle.schema
        numeric = [*self.scorer.figures, *self.scorer.alarms]
        self.stored = StoredReadings(
            database, Layout(model, schema.sensors, schema.categories, numeric)
        )
        self.by_key: dict[str, Machine] = {}  # by folded name, as the tracker has them
        self._unsaved: dict[str, Machine] = {}  # those that are due, longest first

    def restore(self) -> None:
        """Brings back what the state holds. Tell the scorer of all repairs first."""
        outdated = []
        rows = self._database.query(
            "SELECT id, name, raised, made_by, number, memory FROM machines "
            "LEFT JOIN memories ON machine = id"
        )
        for number, name, raised, made_by, saved, raw in rows:
            machine = self.by_key[fold(name)] = self._new_machine(number, name)
            machine.raised, machine.readings = json.loads(raised), self.stored.count(number)
            if made_by != self._made_by or not self._recall(machine, saved, raw):
                outdated.append(machine)
        self._replay(machine for machine in self.by_key.values() if machine.saved)
        self.rebuild(outdated)

    def rebuild(self, machines: list[Machine]) -> None:
        """Makes these machines' memories anew from their stored readings."""
        for machine in machines:
            self.scorer.tracker.tracks.pop(fold(machine.name), None)
            machine.saved, machine.drift, machine.judged = 0, self._new_drift(), None
        self._replay(machines)
        for machine in machines:
            self._restore_hold_offs(machine)
            self._save(machine)

    def forget(self) -> None:
        """Drops every machine's readings and memory."""
        for table in ("readings", "memories", "machines"):
            self._database.query(f"DELETE FROM {table}")
        for known in (self.by_key, self._unsaved, self.scorer.tracker.tracks):
            known.clear()

    def score(self, readings: Readings) -> tuple[Scores, Array, Array]:
        """Scores and stores. Returns the scores, each row's Machine (or None) and its time.

        Where the data has no times, a reading's number stands in for one.
        """
        new = {key for key in map(fold, readings.unit.names) if key not in self.by_key}
        count = len(self.by_key) + len(new)
        limits.require_within(count, limits.MACHINES, "machines", "Check their names.")
        scores = self.scorer.score(readings, expected=True, stuck=True)
        taken = ~has_flag(scores["flags"], SET_ASIDE)
        rows = np.flatnonzero(taken & (readings.unit.codes >= 0))
        kept = readings.take(rows)
        kept_scores = {name: values[rows] for name, values in scores.items()}
        times = np.full(len(readings), np.nan)
        times[rows] = self.store(kept, kept_scores)
        self._observe(kept, times[rows], kept_scores, self._say)
        known = [self.by_key.get(fold(name)) for name in readings.unit.names]
        machines = np.array([*known, None], object)[readings.unit.codes]
        for row in np.flatnonzero(scores["raised"]) if "raised" in scores else ():
            self.note_raised(
                machines[row], dict.fromkeys(scores["raised"][row].split("; "), times[row])
            )
        for key in list(self._unsaved)[: 1 + len(readings) // _ROWS_PER_SAVE]:
            self._save(self._unsaved[key])
        return scores, machines, times

    def store(self, readings: Readings, scores: Scores | None) -> Array:
        """Adds readings that each have a machine to the state, and returns their times."""
        codes, names = readings.unit.codes.tolist(), readings.unit.names
        by_code = {code: self._machine(names[code]) for code in dict.fromkeys(codes)}
        numbers = []
        for code in codes:
            by_code[code].readings += 1
            numbers.append(by_code[code].readings)
        for machine in by_code.values():
            if machine.readings - machine.saved >= _READINGS_PER_SAVE:
                self._unsaved[fold(machine.name)] = machine
        times = readings.time
        if not (self._bundle.schema.time and self._bundle.schema.series):
            times = np.array(numbers, float) - 1
        self.stored.add([by_code[code].id for code in codes], numbers, times, readings, scores)
        return times

    def note_raised(self, machine: Machine, times: dict[str, float]) -> None:
        """Records when alarms were really raised, which a replay cannot tell."""
        machine.raised |= times
        statement = "UPDATE machines SET raised = ? WHERE id = ?"
        self._database.query(statement, json.dumps(machine.raised), machine.id)

    def set_records(self, records: Records) -> None:
        """Replaces the plant's other tables, for the readings from now on."""
        self._bundle = replace(self._bundle, records=records)
        self.scorer.tracker.records = records

    def set_repairs(self, repairs: Repairs) -> None:
        """Replaces the repairs since training. One in a machine's past takes effect too."""
        before = [self.last_repair(machine.name, machine.time) for machine in self.by_key.values()]
        self.scorer.tracker.repairs = self._bundle.scorer(False, repairs).tracker.repairs
        self.rebuild(
            [
                machine
                for machine, repaired in zip(self.by_key.values(), before, strict=True)
                if self.last_repair(machine.name, machine.time) != repaired
            ]
        )

    def known_as(self, name: str) -> str:
        """The model's name for a machine of the feed."""
        return self.scorer.tracker.transforms.lives.identify(name)

    def repairs_of(self, name: str) -> list[float]:
        """When the machine was back in service as new, in order."""
        track = self.scorer.tracker.tracks.get(fold(name))
        return self.scorer.tracker.repairs.get(fold(track.machine if track else name), [])

    def last_repair(self, name: str, time: float) -> float:
        """The machine's latest repair by that time, or minus infinity."""
        repairs = self.repairs_of(name)
        return repairs[done - 1] if (done := bisect_right(repairs, time)) else -np.inf

    def silent(self, at_least: float = 0) -> dict[str, float]:
        """The machines that have stopped reporting while others go on, and their last times."""
        tracker = self.scorer.tracker
        quiet = tracker.silent(at_least)
        keys = (key for key, track in tracker.tracks.items() if track.machine in quiet)
        machines = (self.by_key[key] for key in keys if key in self.by_key)
        return {machine.name: machine.time for machine in machines} if quiet else {}

    def first_shown(self, machine: Machine) -> int:
        """The number after which its readings are within retention."""
        return machine.readings - self._keep

    def _new_drift(self) -> RecentDrift:
        return RecentDrift(self._bundle.drift_reference, self._bundle.schema.sensors)

    def _new_machine(self, number: int, name: str) -> Machine:
        return Machine(number, name, self._new_drift())

    def _machine(self, name: str) -> Machine:
        if (key := fold(name)) not in self.by_key:
            number = len(self.by_key) + 1
            self._database.query("INSERT INTO machines VALUES (?, ?, '{}')", number, name)
            self.by_key[key] = self._new_machine(number, name)
        return self.by_key[key]

    def _observe(self, readings: Readings, times: Array, scores: Scores, say: Say) -> None:
        """Brings each machine's drift and latest scores up to date."""
        order = np.argsort(readings.unit.codes, kind="stable")
        by_machine = [order[run] for run in runs(readings.unit.codes[order])]
        last = np.array([rows[-1] for rows in by_machine], int)
        columns = {name: scores[name][last] for name in self.scorer.columns}
        running = readings.running == 1
        judged = np.any([~np.isnan(scores[name]) for name in self.scorer.alarms], axis=0)
        for rows, latest in zip(by_machine, records({}, columns, self.scorer.alarms), strict=True):
            machine = self.by_key[fold(readings.unit.names[readings.unit.codes[rows[0]]])]
            machine.time, machine.latest = float(times[rows[-1]]), latest
            if judged[rows[-1]]:
                machine.judged = machine.time, latest
            elif len(earlier := rows[judged[rows]][-1:]):
                scored = {name: scores[name][earlier] for name in self.scorer.columns}
                (row,) = records({}, scored, self.scorer.alarms)
                machine.judged = float(times[earlier[0]]), row
            machine.drift.add(readings.values[rows[running[rows]]])
            for sensor, how in machine.drift.found.items():
                if sensor not in machine.drift_told:
                    machine.drift_told.add(sensor)
                    say(f"Drift in {sensor} of {machine.name}: {how}.")

    def _replay(self, machines: Iterable[Machine]) -> None:
        """Scores the readings that these machines' memories lack, without a word."""
        waiting: list[Readings] = []
        for machine in machines:
            if readings := self.stored.after(machine.id, machine.name, machine.saved):
                waiting.append(readings)
            if sum(map(len, waiting)) >= _REPLAYED_ROWS:
                self._score_again(waiting)
        self._score_again(waiting)
        self.scorer.remarks()

    def _score_again(self, waiting: list[Readings]) -> None:
        if waiting:
            readings = Readings.joined(waiting)
            self._observe(readings, readings.time, self.scorer.score(readings), lambda _: None)
            waiting.clear()

    def _restore_hold_offs(self, machine: Machine) -> None:
        """What was raised before a rebuild is not raised again, and what was not, will be."""
        track = self.scorer.tracker.tracks.get(fold(machine.name))
        for at, branch in enumerate(track.branches if track else []):
            memory = dict(branch.memory)
            for column in self.scorer.alarms:
                raised = machine.raised.get(column, -np.inf)
                last = raised if branch.repaired <= raised <= branch.last else -np.inf
                memory[memory_key(last_raised_name(column), Scope.LIFE)] = np.array([[last]])
            assert track
            track.branches[at] = replace(branch, memory=memory)

    def _recall(self, machine: Machine, number: int, raw: bytes) -> bool:
        """Whether the stored memory could be taken up."""
        try:
            with archive.reading(machine.name, "memory"):
                memory = archive.from_bytes(raw, _Memory)
        except ForewarnError:
            return False
        machine.saved, machine.time = number, memory.time
        machine.latest, machine.drift.found = json.loads(memory.latest), memory.drift
        if judged := json.loads(memory.judged):
            machine.judged = judged[0], judged[1]
        if memory.track:
            self.scorer.tracker.tracks[fold(machine.name)] = memory.track
        return True

    def _save(self, machine: Machine) -> None:
        """Stores its memory, after which its oldest readings can go."""
        track = self.scorer.tracker.tracks.get(key := fold(machine.name))
        latest, judged = json.dumps(machine.latest), json.dumps(machine.judged)
        memory = _Memory(track, machine.time, latest, machine.drift.found, judged)
        row = machine.id, self._made_by, machine.readings, archive.to_bytes(memory)
        self._database.query("REPLACE INTO memories VALUES (?, ?, ?, ?)", *row)
        machine.saved = machine.readings
        self._unsaved.pop(key, None)
        baseline = PATIENCE * self.scorer.tracker.transforms.baseline + self._bundle.schema.startup
        life_start = self.last_repair(machine.name, machine.time)
        early = max(baseline, _LEAST_EARLY_READINGS)
        self.stored.forget(machine.id, self.first_shown(machine), life_start, early)
