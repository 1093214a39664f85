"""A long-form feed put on the time grid as it comes."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from forewarn.sources.cells import Cells
from forewarn.sources.live.source import Say
from forewarn.sources.long_form import entries_of, grid_step, on_grid
from forewarn.sources.names import fold
from forewarn.sources.schema import Schema

_LEAP_STEPS = 24  # an entry this far past its machine's last has a doubtful time ...
_CONFIRMING_STEPS = 2  # ... until the feed has gone on from it for so long


@dataclass
class Regrid:
    """A machine's step is complete once the machine logs anything later.

    A machine's first entries, and those that leap far ahead, are held in doubt. If the feed
    carries on from before them, they were misdated and are dropped.
    """

    waiting: pd.DataFrame = field(default_factory=pd.DataFrame)  # what a coming step may need
    done: dict[str, float] = field(default_factory=dict)  # by machine, its last complete step
    spellings: dict[str, str] = field(default_factory=dict)
    newest: dict[str, float] = field(default_factory=dict)  # by machine, its last trusted time
    doubtful: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # by machine
    decimal: str | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `to_json`. An empty dict gives a new one."""
        return cls(**stored | {"waiting": pd.DataFrame(stored.get("waiting", {}))})

    def to_json(self) -> dict[str, Any]:
        """All that must outlive a restart."""
        return vars(self) | {"waiting": self.waiting.to_dict("list")}

    def add(self, cells: Cells, schema: Schema, say: Say) -> Cells | None:
        """Takes entries in their order of arrival, and returns the steps that they complete."""
        entries = entries_of(cells, schema).dropna(subset=["unit", "time", "tag"])
        for name in ("unit", "tag"):
            entries[name] = [self.spellings.setdefault(fold(word), word) for word in entries[name]]
        trusted = self._trusted(entries.to_dict("records"), grid_step(schema), say)
        self.decimal = cells.decimal
        self.waiting = pd.concat([self.waiting, pd.DataFrame(trusted)], ignore_index=True)
        return self._complete(schema, cells.source, has_ended=False)

    def finish(self, schema: Schema, source: str) -> Cells | None:
        """The last steps of a feed that has ended."""
        doubtful = [entry for entries in self.doubtful.values() for entry in entries]
        self.waiting = pd.concat([self.waiting, pd.DataFrame(doubtful)], ignore_index=True)
        self.doubtful.clear()
        return self._complete(schema, source, has_ended=True)

    def _trusted(
        self, entries: list[dict[str, Any]], step: float, say: Say
    ) -> list[dict[str, Any]]:
        trusted, leap = [], _LEAP_STEPS * step
        for entry in entries:
            machine, time = entry["unit"], entry["time"]
            newest, doubtful = self.newest.get(machine), self.doubtful.get(machine, [])
            in_line = newest is not None and time - newest <= leap
            if in_line and time < newest:
                trusted.append(entry)  # a straggler settles nothing
                continue
            if doubtful and (in_line or doubtful[0]["time"] - time > leap):
                say(f"{len(doubtful)} value(s) of {machine} were dated far ahead, and are dropped.")
                del self.doubtful[machine]
            run = [entry] if in_line else self._doubt(entry, step)
            if run:
                trusted += run
                self.newest[machine] = time
        return trusted

    def _doubt(self, entry: dict[str, Any], step: float) -> list[dict[str, Any]]:
        """Holds the entry, or releases all that were held once the feed has moved on from them."""
        doubtful = self.doubtful.setdefault(entry["unit"], [])
        doubtful.append(entry)
        earlier = doubtful[max(len(doubtful) - 2, 0)]["time"]
        has_moved_on = entry["time"] - doubtful[0]["time"] >= _CONFIRMING_STEPS * step
        if has_moved_on and entry["time"] - earlier <= _LEAP_STEPS * step:
            return self.doubtful.pop(entry["unit"])
        return []

    def _complete(self, schema: Schema, source: str, has_ended: bool) -> Cells | None:
        if self.waiting.empty:
            return None
        step = grid_step(schema)
        latest = self.waiting.groupby("unit")["time"].max()
        until = (np.ceil(latest / step) - (0 if has_ended else 1)) * step
        within = {
            machine: (self.done.get(machine, -np.inf), float(end))
            for machine, end in until.items()
            if end > self.done.get(machine, -np.inf)
        }
        if not within:
            return None
        cells = on_grid(
            self.waiting[self.waiting["unit"].isin(within)], schema, source, self.decimal, within
        )
        self.done |= {machine: end for machine, (_, end) in within.items()}
        entries = self.waiting.sort_values(["time", "value"], kind="stable")
        past = entries["time"] <= entries["unit"].map(self.done)
        superseded = entries[past].duplicated(["unit", "tag"], keep="last")
        self.waiting = entries.drop(superseded.index[superseded]).reset_index(drop=True)
        return cells if len(cells) else None
