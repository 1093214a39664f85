"""Noticing that a table which the model needs is missing, out of date, or lacks a machine."""

import numpy as np

from forewarn.core.clock import Clock
from forewarn.dataset.records import EVENT, Records
from forewarn.features.batch import Batch
from forewarn.sources.names import listed

_PAUSES_UNTIL_STALE = 3  # of the table's longest


class TableUpkeep:
    """Says each thing once, and again only after the table has changed."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._said = clock, set[object]()

    def remarks(self, batch: Batch) -> list[str]:
        """On the tables that this batch is joined to."""
        records = batch.records
        if records is None or records.complete_until is None:
            return []
        remarks = self._on_machines(records, batch.machine.names) if len(records.machines) else []
        now = float(np.fmax.reduce(batch.time, initial=-np.inf)) if records.extents else -np.inf
        for name, (kind, last, pause) in records.extents.items():
            if (name, last) in self._said or self._is_covered(records, now):
                continue
            option = "--events" if kind == EVENT else "--repairs"
            until = f", and knows its entries only until {self._clock.say_time(last)}"
            if name not in records.given:
                remarks.append(
                    f"The model needs the plant's {name}{until if self._is_dated else ''}. "
                    f"Give it with {option}."
                )
            elif self._is_dated and now - last > _PAUSES_UNTIL_STALE * max(pause, self._clock.step):
                remarks.append(
                    f"The plant's {name} looks stale: its last entry is from "
                    f"{self._clock.say_time(last)}, and the readings go on to "
                    f"{self._clock.say_time(now)}. The model takes that as nothing having happened."
                )
            else:
                continue
            self._said.add((name, last))
        return remarks

    @property
    def _is_dated(self) -> bool:
        return self._clock.kind == "dates"

    def _is_covered(self, records: Records, now: float) -> bool:
        """Counters do not tell a later reading from an earlier one."""
        return self._is_dated and now <= (records.complete_until or 0)

    def _on_machines(self, records: Records, names: list[str]) -> list[str]:
        new = [name for name in names if name not in self._said]
        self._said.update(new)
        if unlisted := [name for name in new if not records.is_listed(name)]:
            return [f"The machine list lacks {listed(unlisted)}. Give a newer one with --machines."]
        return []
