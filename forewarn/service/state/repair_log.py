"""Repairs since training: those that people entered, and those that a file gave."""

from collections.abc import Callable
from typing import NamedTuple

from forewarn.dataset.lives import Repairs
from forewarn.service.state.database import Database


class Repair(NamedTuple):
    """One that a person entered. Times are in the data's clock."""

    machine: str
    time: float  # from then on it is as new
    stopped: float  # it failed, or was taken out
    failed: bool
    note: str | None


class RepairLog:
    """A file's repairs are stored without `failed`: the file itself is the record of them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def enter(self, repair: Repair) -> None:
        """It replaces any other of that machine and time."""
        self._database.query("REPLACE INTO repairs VALUES (?, ?, ?, ?, ?)", *repair)

    def withdraw(self, machine: str, time: float) -> bool:
        """Whether there was such an entry to delete."""
        with self._database.transaction() as sql:
            statement = "DELETE FROM repairs WHERE machine = ? AND time = ? AND failed NOT NULL"
            return sql.execute(statement, (machine, time)).rowcount > 0

    def add_listed(self, repairs: Repairs) -> None:
        """Adds a file's repairs, under the model's names for the machines."""
        rows = [(machine, time) for machine, times in repairs.items() for time in times]
        with self._database.transaction() as sql:
            sql.executemany("INSERT OR IGNORE INTO repairs (machine, time) VALUES (?, ?)", rows)

    def entered(self) -> list[Repair]:
        """The oldest first."""
        rows = self._database.query("SELECT * FROM repairs WHERE failed NOT NULL ORDER BY time")
        return [
            Repair(name, time, stopped, bool(failed), note)
            for name, time, stopped, failed, note in rows
        ]

    def for_scorer(self, known_as: Callable[[str], str]) -> Repairs:
        """All of them. `known_as` gives the model's name for a machine of the feed."""
        repairs: Repairs = {}
        for name, time, failed in self._database.query("SELECT machine, time, failed FROM repairs"):
            repairs.setdefault(name if failed is None else known_as(name), []).append(time)
        return repairs
