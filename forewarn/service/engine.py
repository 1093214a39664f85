"""The engine that `watch` and `serve` share: readings in, and scores, episodes and notices out.

Whatever a delivery causes is stored in one transaction with the source's position. So after a
kill, either all of it has happened or the source gives it again.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from forewarn.bundle.bundle import Bundle
from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.dataset.lives import Repairs
from forewarn.dataset.records import Records
from forewarn.service.absence import (
    Failure,
    Failures,
    failures_of,
    gone_after,
    has_failed,
    joined,
    marked_failures,
)
from forewarn.service.episodes import Episode, Episodes, Priority
from forewarn.service.machines import Machine, Machines
from forewarn.service.notifications import Outbox
from forewarn.service.output import key_columns, records
from forewarn.service.state.alarm_log import AlarmLog
from forewarn.service.state.database import Database, StateError
from forewarn.service.state.repair_log import Repair, RepairLog
from forewarn.sources.cells import Cells
from forewarn.sources.live.records import needed_columns
from forewarn.sources.live.regrid import Regrid
from forewarn.sources.live.source import Delivery, Position, Say, Source
from forewarn.sources.long_form import is_long
from forewarn.sources.names import fold
from forewarn.sources.schema import Readings

_MESSAGES_KEPT = 20
_HOUSEKEEPING_SECONDS = 3_600
_MACHINES_PER_SECOND = 1_000  # that are checked for silence


class Answer(NamedTuple):
    """A scored reading: the columns of `score`, with `drift` and `model`."""

    machine: str  # empty if the reading names none
    row: dict[str, Any]


class NotFoundError(ForewarnError):
    """There is no such machine, alarm or repair."""


@dataclass(frozen=True)
class Settings:
    """What the user chose."""

    new: bool = False  # a machine that the model does not know is new at its first reading
    keep: int = limits.KEPT_READINGS  # of each machine
    lowest_notified: Priority = "medium"
    link: str | None = None  # the fleet page, as the people who are notified reach it


class Engine:
    """Any thread may call it. Each call is one transaction."""

    def __init__(
        self, bundle: Bundle, model: str, database: Database, settings: Settings, say: Say
    ) -> None:
        """`model` is the bundle's id. Call `start` next."""
        self.bundle, self.model, self.database, self._say = bundle, model, database, say
        self.messages: deque[dict[str, Any]] = deque(maxlen=_MESSAGES_KEPT)
        self.counts = Counter[str]()  # pieces "arrived"; readings "scored" and "skipped"
        self.failure: BaseException | None = None  # after which nothing more is done
        self.machines = Machines(bundle, model, database, settings.new, settings.keep, self.say)
        self.outbox = Outbox(database, self.say, settings.lowest_notified, settings.link)
        self.alarm_log, self.repair_log = AlarmLog(database, self.outbox), RepairLog(database)
        alarms, schema = self.machines.scorer.alarms, bundle.schema
        current = self.alarm_log.current()
        self.episodes = Episodes(alarms, schema.clock, schema.sensors, model, current)
        self._regrid, self._answered = Regrid(), 0
        self._logged: Failures = {}
        self._marked: Failures = {}
        self._next_housekeeping = self._next_silence_check = 0.0
        self._arriving = ""  # the machine of the source's latest reading, until the source rests

    def start(self) -> None:
        """Takes up what the state holds."""
        with self.working():
            self._regrid = Regrid.from_json(self.database.note("regrid", {}))
            self._answered = self.database.note("answered", 0)
            marked = self.database.note("failed", {})
            self._marked = {name: [Failure(when)] for name, when in marked.items()}
            self.episodes.followed_until = self.database.note("followed until", {})
            self.machines.set_repairs(self.repair_log.for_scorer(self.machines.known_as))
            self.machines.restore()

    @contextmanager
    def working(self) -> Iterator[None]:
        """A transaction. If it fails midway, memory is ahead of the state, so the engine stops."""
        try:
            with self.database.transaction():
                if self.failure:
                    raise StateError("The service has stopped after an error.")
                yield
                self.alarm_log.save(self.episodes, self.bundle.schema.clock)
        except BaseException as error:
            if isinstance(error, StateError) or not isinstance(error, ForewarnError):
                self.failure = self.failure or error
            raise

    def say(self, text: str) -> None:
        """Tells the user, in the terminal and on the page."""
        self.messages.append({"at": time.time(), "text": text})
        self._say(text)

    def position(self, source: Source) -> Position:
        """Where this source was left."""
        return self.database.note(f"position in {source.key}", {})

    def take(self, delivery: Delivery, source: Source) -> list[Answer]:
        """Scores what a source delivers. Rows that cannot be read are skipped, with a message."""
        with self.working():
            if delivery.starts_over:
                self._start_over()
            answers = [answer for cells in delivery.pieces for answer in self._tolerantly(cells)]
            if delivery.is_last and (cells := self._regrid.finish(self.bundle.schema, source.name)):
                self.database.set_note("regrid", self._regrid.to_json())
                answers += self._tolerantly(cells)
            if delivery.position is not None:
                self.database.set_note(f"position in {source.key}", delivery.position)
            # A backlog may be in order of machine, so the latest to arrive can have more to come.
            self._arriving = answers[-1].machine if answers and not delivery.is_last else ""
            if answers or delivery.is_last:
                self._check_silence(at_once=delivery.is_last)
            return answers

    def answer(self, cells: Cells) -> list[Answer]:
        """Scores all of these rows or, if one cannot be read, none."""
        with self.working():
            answers = self._strictly(cells)
            self._check_silence()
            return answers

    def tick(self) -> None:
        """What happens with time alone. Call it every second or so."""
        with self.working():
            self._check_silence()
            self.episodes.end_shelving(time.time())
            if time.monotonic() > self._next_housekeeping:
                self._next_housekeeping = time.monotonic() + _HOUSEKEEPING_SECONDS
                self.alarm_log.forget_old()
                self.outbox.forget_old()

    def all_silent(self) -> None:
        """Nothing has come for too long, so no machine's last status can be trusted."""
        with self.working():
            last_times = {machine.name: machine.time for machine in self.machines.by_key.values()}
            self._note_silence(last_times, others_report=False)

    def absences(self) -> dict[str, str]:
        """The machines that have "failed" or are "out of service". Call it within a transaction."""
        machines = self.machines
        found = dict.fromkeys(machines.silent(gone_after(self.bundle)), "out of service")
        if not (failures := joined(self._logged, self._marked)):
            return found
        now = max((machine.time for machine in machines.by_key.values()), default=0)
        entered = {repair.machine: repair.time for repair in self.repair_log.entered()}
        for machine in machines.by_key.values():
            name, until = machine.name, now + self.bundle.schema.clock.step
            its_failures = failures_of(name, failures, self.bundle)
            is_mended = entered.get(name, -np.inf) > machine.last_ran
            if not is_mended and has_failed(
                its_failures, machines.repairs_of(name), machine.last_ran, until
            ):
                found[name] = "failed"
        return found

    def machine(self, name: str) -> Machine:
        """By any spelling of its name."""
        if (machine := self.machines.by_key.get(fold(name))) is None:
            raise NotFoundError(f"No reading has come from a machine '{name}'.")
        return machine

    def handle(self, identity: str, action: Callable[[Episode], None], note: str | None) -> Episode:
        """Does what a person decided about an episode, such as `Episode.acknowledge`."""
        with self.working():
            current = (e for e in self.episodes.current.values() if e.id == identity)
            if (episode := next(current, None) or self.alarm_log.find(identity)) is None:
                raise NotFoundError(f"There is no alarm '{identity}'.")
            action(episode)
            episode.note = note or episode.note
            self.episodes.changed[identity] = episode
            return episode

    def add_repairs(
        self, repairs: Repairs, records: Records | None = None, failures: Failures | None = None
    ) -> None:
        """From files, with the plant's other tables and the log's failures as they are now."""
        with self.working():
            self._logged = failures or {}
            if records:
                self.machines.set_records(records)
            self.repair_log.add_listed(repairs)
            self._apply_repairs()

    def enter_repair(self, name: str, when: float | None, failed: bool, note: str | None) -> Repair:
        """Without a time, the machine is as new from just after its latest reading."""
        with self.working():
            machine, schema = self.machine(name), self.bundle.schema
            if not (schema.series and schema.time):
                raise ForewarnError("Repairs need times, but the model's data had none.")
            when = machine.time + min(schema.clock.step / 2, 1) if when is None else when
            last_running = self.machines.stored.last_running(machine.id, when)
            stopped = when if last_running is None else min(last_running + schema.clock.step, when)
            self.repair_log.enter(repair := Repair(machine.name, when, stopped, failed, note))
            self.episodes.repaired(machine.name, when, failed)
            self._apply_repairs()
            return repair

    def withdraw_repair(self, name: str, when: float) -> None:
        """Undoes a repair that was entered by mistake."""
        with self.working():
            if not self.repair_log.withdraw(self.machine(name).name, when):
                raise NotFoundError(f"No repair of '{name}' was entered for that time.")
            self._apply_repairs()

    def _apply_repairs(self) -> None:
        self.machines.set_repairs(self.repair_log.for_scorer(self.machines.known_as))

    def _start_over(self) -> None:
        self.say("The feed starts over with the same first reading, so the history does too.")
        for machine in self.machines.by_key.values():
            known = self.episodes.followed_until.get(machine.name, -np.inf)
            self.episodes.followed_until[machine.name] = max(known, machine.time)
        self.database.set_note("followed until", self.episodes.followed_until)
        self.machines.forget()
        self._marked = {}
        self.database.set_note("failed", {})
        self._regrid, self._answered = Regrid(), 0
        self.database.set_note("regrid", {})

    def _tolerantly(self, cells: Cells) -> list[Answer]:
        try:
            return self._strictly(cells)
        except StateError:
            raise
        except ForewarnError as error:
            has_columns = any(
                all(map(cells.find, form)) for form in needed_columns(self.bundle.schema)
            )
            if len(cells) == 1 or not has_columns:
                self.counts["skipped"] += len(cells)
                self.say(f"{error} Skipped.")
                return []
        halves = np.array_split(np.arange(len(cells)), 2)  # one bad row must not cost the others
        return [answer for half in halves for answer in self._tolerantly(cells.take(half))]

    def _strictly(self, cells: Cells) -> list[Answer]:
        schema = self.bundle.schema
        self.counts["arrived"] += 1
        if not is_long(cells, schema):
            return self._scored(cells, schema.parse(cells)) if len(cells) else []
        steps = self._regrid.add(cells, schema, self.say)
        self.database.set_note("regrid", self._regrid.to_json())
        return self._tolerantly(replace(steps, run=cells.run)) if steps else []

    def _scored(self, cells: Cells, readings: Readings) -> list[Answer]:
        marked = marked_failures(self.bundle, cells, readings)
        scores, machines, times = self.machines.score(readings)
        if marked:
            self._marked = {
                name: [max(found)] for name, found in joined(self._marked, marked).items()
            }
            self.database.set_note(
                "failed", {name: last.time for name, (last,) in self._marked.items()}
            )
        for remark in self.machines.scorer.remarks():
            self.say(remark)
        names = [machine.name if machine else "" for machine in machines]
        told = len(self.episodes.notices)
        self.episodes.update(names, times, scores, self.machines.last_repair)
        for episode in (notice.episode for notice in self.episodes.notices[told:]):
            if episode.kind == "stuck":
                self.say(f"{episode.machine} has a stuck sensor: {episode.reason}.")
        scores = {name: scores[name] for name in self.machines.scorer.columns}
        keys = key_columns(replace(cells, before=self._answered), self.bundle.schema, scores)
        self._answered += len(cells)
        self.database.set_note("answered", self._answered)
        self.counts["scored"] += len(cells)
        answers = []
        rows = records(keys, scores, self.machines.scorer.alarms)
        for name, machine, row in zip(names, machines, rows, strict=True):
            row["drift"], row["model"] = list(machine.drift.found) if machine else [], self.model
            answers.append(Answer(name, row))
        return answers

    def _note_silence(self, last_times: dict[str, float], others_report: bool) -> list[Episode]:
        """Opens episodes for silent machines, but ends those of any that nobody expects back."""
        absent = self.absences().keys() & last_times.keys() if last_times else set()
        if others_report:  # a feed that is down says nothing of its machines
            self.episodes.gone(absent)
        expected = {name: last for name, last in last_times.items() if name not in absent}
        return self.episodes.silent(expected, others_report)

    def _check_silence(self, at_once: bool = False) -> None:
        """Names the machines that have fallen silent. It looks at all, so it is done sparingly."""
        if at_once or time.monotonic() > self._next_silence_check:
            silent = self.machines.silent()
            silent.pop(self._arriving, None)
            for episode in self._note_silence(silent, others_report=True):
                self.say(f"{episode.machine} is silent: {episode.reason}.")
            self._next_silence_check = (
                time.monotonic() + len(self.machines.by_key) / _MACHINES_PER_SECOND
            )
