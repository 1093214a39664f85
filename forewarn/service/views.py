"""The engine's state as the page, the API and the terminal show it."""

import time
from collections import defaultdict
from typing import Any, Literal

import numpy as np

from forewarn.service.engine import Engine
from forewarn.service.episodes import PRIORITIES, Episode
from forewarn.service.machines import Machine
from forewarn.service.page.fleet import Entry, machine_entry, most_urgent_first
from forewarn.service.page.history import history_answer
from forewarn.service.page.overview import overview
from forewarn.service.status import Row, is_judged


def newest_time(engine: Engine) -> float | None:
    """Of any machine's latest reading."""
    with engine.database.transaction():
        return max((machine.time for machine in engine.machines.by_key.values()), default=None)


def fleet(engine: Engine) -> list[Entry]:
    """Every machine with its one status, the most urgent first."""
    reasons = {column: alarm.reason for column, alarm in engine.machines.scorer.alarms.items()}
    with engine.database.transaction():
        now, clock = newest_time(engine) or 0, engine.bundle.schema.clock
        open_episodes = defaultdict(list)
        for episode in _open(engine):
            open_episodes[episode.machine].append(episode.public())
        entered = {repair.machine: repair.time for repair in engine.repair_log.entered()}
        absences = engine.absences()
        # The model may know of repairs that a replay has not reached, so those count only by now.
        entries = [
            machine_entry(
                machine.name,
                machine.latest,
                machine.time,
                now,
                reasons,
                clock,
                silent=(machine.name, "silent") in engine.episodes.current,
                episodes=open_episodes[machine.name],
                repaired=machine.time
                < engine.machines.last_repair(
                    machine.name, max(now, entered.get(machine.name, now))
                ),
                absence=absences.get(machine.name),
                judged=_last_judged(engine, machine),
                drift=machine.drift.found,
                model=engine.model,
            )
            for machine in engine.machines.by_key.values()
        ]
    return most_urgent_first(entries)


def alarms(
    engine: Engine, state: Literal["open", "closed", "all"], machine: str | None
) -> list[dict[str, Any]]:
    """Open episodes with the gravest first, then closed ones with the newest first."""
    with engine.database.transaction():
        name = None if machine is None else engine.machine(machine).name
        found = [] if state == "closed" else [e for e in _open(engine) if name in (None, e.machine)]
        if state != "open":
            found += [e for e in engine.alarm_log.latest(name) if e.state == "closed"]
        return [episode.public() for episode in found]


def history(
    engine: Engine, name: str, start: float | None, end: float | None, points: int
) -> dict[str, Any]:
    """One machine's scores and readings between two times, thinned to about so many points."""
    with engine.database.transaction():
        machines, machine = engine.machines, engine.machine(name)
        # What lies past the reading that came last was misdated, and would squeeze the chart.
        first, last = -np.inf if start is None else start, machine.time if end is None else end
        rows = machines.stored.history(machine.id, machines.first_shown(machine), first, last)
        entered = [r.time for r in engine.repair_log.entered() if r.machine == machine.name]
        until = max([machine.time, *entered])
        repairs = [when for when in machines.repairs_of(machine.name) if when <= until]
        episodes = [episode.public() for episode in engine.alarm_log.latest(machine.name)]
    step = engine.bundle.schema.clock.step
    return history_answer(machine.name, rows, step, points, repairs, episodes) | {
        "entered": entered
    }


def status(engine: Engine, sources: list[dict[str, Any]], catching_up: bool) -> dict[str, Any]:
    """The service's own state."""
    return {
        "live": True,
        **overview(engine.bundle),
        "model": engine.model,
        "now": newest_time(engine),
        "at": time.time(),
        "sources": sources,
        "catching_up": catching_up,
        "notifications": engine.outbox.status(),
        "messages": list(engine.messages),
    }


def _last_judged(engine: Engine, machine: Machine) -> tuple[float, Row] | None:
    """What stands in for a latest reading that was not judged, unless a repair has outdated it."""
    if not machine.judged or is_judged(machine.latest, engine.machines.scorer.alarms):
        return None
    repaired = engine.machines.last_repair(machine.name, machine.time)
    return machine.judged if engine.bundle.schema.series and repaired <= machine.judged[0] else None


def _open(engine: Engine) -> list[Episode]:
    episodes = (e for e in engine.episodes.current.values() if e.state != "closed")
    return sorted(episodes, key=lambda e: (-PRIORITIES.index(e.priority), e.opened))
