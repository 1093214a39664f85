"""Alarms as episodes: one for each problem of a machine, however many readings show it.

In the spirit of ISA-18.2, an episode has a priority, can be acknowledged, shelved and closed, and
escalates rather than repeats. Nothing here touches a disk, a network or the computer's clock.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from itertools import compress
from typing import Any, Literal, get_args

import numpy as np

from forewarn.core.arrays import Array
from forewarn.core.clock import Clock
from forewarn.core.errors import ForewarnError
from forewarn.features.flags import SET_ASIDE, Flag, has_flag
from forewarn.scoring.model import Alarm, Scores
from forewarn.scoring.scorer import STUCK
from forewarn.service.output import records
from forewarn.service.status import time_left
from forewarn.sources.names import listed

Kind = Literal["condition", "stuck", "silent"]
Priority = Literal["low", "medium", "high"]
Verdict = Literal["real", "false"]
Event = Literal["opened", "escalated", "back from the shelf"]
PRIORITIES: list[Priority] = ["low", "medium", "high"]

_LEAST_QUIET_STEPS = 12  # before an episode clears, however short the hold-off
_LEAST_READINGS = 4  # in any span that is timed, so that one wrong time cannot fill it


@dataclass
class Episode:
    """Times are in the data's clock, except for the one that ends in `_at`."""

    id: str
    machine: str
    kind: Kind
    priority: Priority
    reason: str
    opened: float
    last_on: float
    model: str
    causes: list[str] = field(default_factory=list)  # every alarm column that has been on
    state: Literal["new", "acknowledged", "shelved", "closed"] = "new"
    active: bool = True  # its cause is on now
    closed: float | None = None
    shelved_until_at: float | None = None
    verdict: Verdict | None = None
    note: str | None = None
    time_left: str | None = None
    # An episode that a person has closed lasts until its cause has gone, or it would open again.
    has_ended: bool = False
    last_judged: float = 0
    time_on: float = 0  # in all
    time_quiet: float = 0  # since it was last on

    def public(self) -> dict[str, Any]:
        """As the API and the page show it."""
        private = ("has_ended", "last_judged", "time_on", "time_quiet")
        return {name: value for name, value in asdict(self).items() if name not in private}

    def acknowledge(self) -> None:
        """Someone has seen it. This also takes it off the shelf."""
        self._require_open()
        self.state, self.shelved_until_at = "acknowledged", None

    def shelve(self, until_at: float) -> None:
        """Sets it aside until then, or until it escalates."""
        self._require_open()
        self.state, self.shelved_until_at = "shelved", until_at

    def unshelve(self) -> None:
        """Makes it new again."""
        self._require_open()
        self.state, self.shelved_until_at = "new", None

    def close(self, verdict: Verdict | None, time: float | None = None) -> None:
        """An episode that is closed already can still be given a verdict."""
        if self.closed is None:
            self.closed = self.last_judged if time is None else time
        self.state, self.shelved_until_at, self.verdict = "closed", None, verdict

    def _require_open(self) -> None:
        if self.state == "closed":
            raise ForewarnError("That alarm is closed. Reload the list of alarms.")


@dataclass(frozen=True)
class Notice:
    """Something that a person should hear of."""

    id: str  # the same whenever the same thing is told again
    event: Event
    episode: Episode  # as it was then
    is_provisional: bool = False  # worth telling only if the episode lasts a little


class Episodes:
    """Follows scored readings. `changed` and `notices` fill up until the caller takes them."""

    def __init__(
        self,
        alarms: Mapping[str, Alarm],
        clock: Clock,
        sensors: Sequence[str],
        model: str = "",
        current: Iterable[Episode] = (),
    ) -> None:
        self._alarms, self._clock, self._sensors, self._model = alarms, clock, sensors, model
        self.current = {(episode.machine, episode.kind): episode for episode in current}
        self.followed_until: dict[str, float] = {}  # by machine; a reading up to then is old news
        self.changed: dict[str, Episode] = {}
        self.notices: list[Notice] = []

    def update(
        self,
        machines: Sequence[str] | Array,
        times: Array,
        scores: Scores,
        last_repair: Callable[[str, float], float] = lambda _machine, _time: -np.inf,
    ) -> None:
        """Rows in their order of arrival, scored with `stuck=True`.

        `last_repair` gives a machine's latest repair by some time.
        """
        machines = np.asarray(machines, object)
        states = np.array([scores[column] for column in self._alarms]).reshape(-1, len(times))
        stuck = np.asarray(scores[STUCK].any(axis=1))
        concerned = set(machines[(states == 1).any(axis=0) | stuck])
        concerned |= {
            machine
            for machine in set(machines)
            if any((machine, kind) in self.current for kind in get_args(Kind))
        }
        heard = ~has_flag(scores["flags"], SET_ASIDE)
        running = ~has_flag(scores["flags"], Flag.NOT_RUNNING)
        rows = np.flatnonzero(heard & np.array([name in concerned for name in machines], bool))
        columns = {name: values[rows] for name, values in scores.items() if values.ndim == 1}
        for at, row in zip(rows.tolist(), records({}, columns, self._alarms), strict=True):
            machine, time = machines[at], float(times[at])
            if time <= self.followed_until.get(machine, -np.inf):
                continue
            if silence := self.current.get((machine, "silent")):
                self._end(silence, time)
            if (machine, "condition") in self.current:
                self.repaired(machine, last_repair(machine, time))
            if any(row[column] is not None for column in self._alarms):
                self._follow_condition(machine, time, row)
            if stuck[at]:
                names = listed(compress(self._sensors, scores[STUCK][at]))
                reason = f"one value keeps repeating in {names}, which can hide a fault"
                self._on(machine, "stuck", time, "medium", reason)
            elif running[at]:
                self._quiet(machine, "stuck", time)

    def silent(self, last_times: Mapping[str, float], others_report: bool = True) -> list[Episode]:
        """These machines have stopped reporting. Returns the episodes that this opens.

        Each ends with its machine's next reading.
        """
        news = [
            machine
            for machine, last in last_times.items()
            if (machine, "silent") not in self.current
            and last >= self.followed_until.get(machine, -np.inf)
        ]
        others = "while others report" if others_report else "nor from any other machine"
        for machine in news:
            reason = f"no reading since {self._clock.say_time(last_times[machine])}, {others}"
            self._on(machine, "silent", last_times[machine], "medium", reason)
            # Where machines' exports come one after another, each is behind the first for a moment.
            self.notices[-1] = replace(self.notices[-1], is_provisional=others_report)
        return [self.current[machine, "silent"] for machine in news]

    def gone(self, machines: Container[str]) -> None:
        """Ends the episodes of machines that are out of service, or failed and silent."""
        for episode in [e for e in self.current.values() if e.machine in machines]:
            self._end(episode, episode.last_judged)

    def repaired(self, machine: str, time: float, failed: bool = False) -> None:
        """Ends the machine's problem, if it began before this repair. A breakdown bears it out."""
        episode = self.current.get((machine, "condition"))
        if episode and episode.opened < time:
            episode.verdict = episode.verdict or ("real" if failed else None)
            self._end(episode, time)

    def end_shelving(self, now_at: float) -> None:
        """Brings back what was shelved until now."""
        for episode in self.current.values():
            if (until := episode.shelved_until_at) is not None and until <= now_at:
                episode.unshelve()
                self.changed[episode.id] = episode
                if episode.active:
                    self._tell(episode, "back from the shelf", f"shelf-{until:.0f}")

    def _follow_condition(self, machine: str, time: float, row: dict[str, Any]) -> None:
        on = [alarm for column, alarm in self._alarms.items() if row[column]]
        if not on:
            # An alarm that has gone blind has not gone quiet, whatever the others say.
            episode = self.current.get((machine, "condition"))
            if episode and all(row.get(cause, 0) is not None for cause in episode.causes):
                self._quiet(machine, "condition", time)
            return
        gravest = max(on, key=lambda alarm: PRIORITIES.index(alarm.priority))
        reason = row[gravest.reason] or gravest.column.replace("_", " ")
        for column in filter(row.get, gravest.details):
            reason += f"; {column.replace('_', ' ')}: {row[column]}"
        causes, left = [alarm.column for alarm in on], time_left(row, self._clock)
        # Where no alarm is graver, there is nothing for a low one to wait for.
        is_gravest = all(alarm.priority == "low" for alarm in self._alarms.values())
        priority = "medium" if is_gravest else gravest.priority
        self._on(machine, "condition", time, priority, reason, causes, left)

    def _on(
        self,
        machine: str,
        kind: Kind,
        time: float,
        priority: Priority,
        reason: str,
        causes: Sequence[str] = (),
        left: str | None = None,
    ) -> None:
        episode = self.current.get((machine, kind))
        if is_new := episode is None:
            identity = sha256(f"{machine}\n{kind}\n{time!r}".encode()).hexdigest()[:12]
            episode = Episode(identity, machine, kind, priority, reason, time, time, self._model)
            self.current[machine, kind], episode.last_judged = episode, time
        assert episode
        episode.opened = min(episode.opened, time)  # its first reading may have been dated ahead
        episode.causes = list(dict.fromkeys([*episode.causes, *causes]))
        episode.time_on += self._elapsed(episode, time)
        if priority == "low" and episode.time_on >= self._settling_time(episode):
            priority = "medium"  # it has stood too long to be a passing thing
        rise = PRIORITIES.index(priority) - PRIORITIES.index(episode.priority)
        if rise >= 0:
            episode.reason, episode.model = reason, self._model
        episode.active, episode.last_on, episode.time_quiet = True, time, 0
        episode.time_left = left
        # Only worse news overrules a person; a low alarm's mere standing does not.
        overrules = episode.state == "new" or priority == "high"
        if is_new:
            self._tell(episode, "opened", episode.priority)
        elif rise > 0 and overrules:
            episode.priority, episode.state = priority, "new"
            episode.closed = episode.shelved_until_at = episode.verdict = None
            self._tell(episode, "escalated", priority)

    def _quiet(self, machine: str, kind: Kind, time: float) -> None:
        if episode := self.current.get((machine, kind)):
            episode.active = False
            episode.time_quiet += self._elapsed(episode, time)
            if episode.time_quiet >= self._settling_time(episode):
                self._end(episode, time)

    def _elapsed(self, episode: Episode, time: float) -> float:
        """Since the episode's last reading, which this one then becomes."""
        elapsed, episode.last_judged = time - episode.last_judged, time
        self.changed[episode.id] = episode
        return min(max(elapsed, 0), self._settling_time(episode) / _LEAST_READINGS)

    def _settling_time(self, episode: Episode) -> float:
        """For how long an episode must be quiet to clear, or stand to escalate."""
        alarms = (self._alarms[name] for name in episode.causes if name in self._alarms)
        hold_offs = (alarm.policy.hold_off for alarm in alarms)
        return max([_LEAST_QUIET_STEPS * self._clock.step, *hold_offs])

    def _end(self, episode: Episode, time: float) -> None:
        episode.close(episode.verdict, time)
        episode.active, episode.has_ended = False, True
        self.changed[episode.id] = self.current.pop((episode.machine, episode.kind))

    def _tell(self, episode: Episode, event: Event, occasion: str) -> None:
        self.notices.append(Notice(f"{episode.id}-{occasion}", event, Episode(**asdict(episode))))
