"""A long-form feed put on the time grid as it comes."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forewarn.core.arrays import Table
from forewarn.sources.cells import Cells
from forewarn.sources.long_form import entries_of, grid_step, on_grid
from forewarn.sources.names import fold
from forewarn.sources.schema import Schema


@dataclass
class Regrid:
    """A machine's step is complete once the machine logs anything later."""

    waiting: Table = field(default_factory=pd.DataFrame)  # entries that a coming step may need
    done: dict[str, float] = field(default_factory=dict)  # by machine, its last complete step
    spellings: dict[str, str] = field(default_factory=dict)

    def add(self, cells: Cells, schema: Schema) -> Cells | None:
        entries = entries_of(cells, schema).dropna(subset=["unit", "time", "tag"])
        for name in ("unit", "tag"):
            entries[name] = [self.spellings.setdefault(fold(own), own) for own in entries[name]]
        self.waiting = pd.concat([self.waiting, entries], ignore_index=True)
        return self.complete(schema, cells.source, cells.decimal)

    def complete(
        self, schema: Schema, source: str, decimal: str | None, ended: bool = False
    ) -> Cells | None:
        if self.waiting.empty:
            return None
        step = grid_step(schema)
        latest = self.waiting.groupby("unit")["time"].max()
        until = (np.ceil(latest / step) - (not ended)) * step
        within = {
            machine: (self.done.get(machine, -np.inf), float(end))
            for machine, end in until.items()
            if end > self.done.get(machine, -np.inf)
        }
        if not within:
            return None
        cells = on_grid(
            self.waiting[self.waiting["unit"].isin(within)], schema, source, decimal, within
        )
        self.done |= {machine: end for machine, (_, end) in within.items()}
        entries = self.waiting.sort_values(["time", "value"], kind="stable")
        past = entries["time"] <= entries["unit"].map(self.done)
        superseded = entries[past].duplicated(["unit", "tag"], keep="last")
        self.waiting = entries.drop(superseded.index[superseded]).reset_index(drop=True)
        return cells if len(cells) else None
