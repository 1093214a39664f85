"""Lines in, scored readings out, with all that must outlive a restart in one piece."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from forewarn.bundle.bundle import Bundle
from forewarn.core.errors import ForewarnError
from forewarn.dataset.lives import Repairs
from forewarn.features.branches import Track
from forewarn.features.drift import RecentDrift
from forewarn.service.output import key_columns, records
from forewarn.sources.cells import Cells
from forewarn.sources.live.lines import Columns, LineReader
from forewarn.sources.live.regrid import Regrid
from forewarn.sources.long_form import is_long

Answer = tuple[str, dict[str, Any]]  # the machine, and its scored reading


@dataclass
class State:
    model: str  # the bundle's digest
    generation: int = 0  # of the journal that continues it
    lines: int = 0  # taken from the current file or stream ...
    checksum: int = 0  # ... and their CRC
    readings: int = 0  # answered so far
    first_reading: list[str | None] | None = None
    columns: Columns | None = None
    tracks: dict[str, Track] = field(default_factory=dict)
    repairs: Repairs = field(default_factory=dict)
    regrid: Regrid = field(default_factory=Regrid)


def checksum_of(lines: list[str], earlier: int) -> int:
    return zlib.crc32("".join(lines).encode(), earlier)


class Watcher:
    def __init__(
        self,
        bundle: Bundle,
        state: State,
        source: str,
        run: str,
        new: bool,
        say: Callable[[str], None],
    ) -> None:
        self.schema, self.state, self.run, self.say = bundle.schema, state, run, say
        self._opening = not state.lines  # no reading has come from this file or stream yet
        self.scorer = bundle.scorer(new, state.repairs)
        self.scorer.tracker.tracks = state.tracks
        self.drift = RecentDrift(bundle.drift_reference, self.schema.sensors)
        self.reader = LineReader(
            self.schema, source, lambda text: self.say(text), state.columns, state.lines
        )

    def add_repairs(self, repairs: Repairs) -> None:
        self.scorer.tracker.add_repairs(repairs)
        self.state.repairs = self.scorer.tracker.repairs

    def begin_source(self) -> None:
        self.state.lines = self.state.checksum = self.reader.line = 0
        self._opening = True

    def take(self, lines: list[str]) -> list[Answer]:
        state, answers = self.state, []
        for cells in self.reader.cells(lines):
            if self._opening and self._is_replay(cells):
                self.say(
                    "The feed starts over with the same first reading, so the history does too."
                )
                state.tracks.clear()
                state.regrid, state.readings = Regrid(), 0
            answers += self._answers(replace(cells, run=self.run))
        state.lines, state.checksum = self.reader.line, checksum_of(lines, state.checksum)
        state.columns = self.reader.columns
        return answers

    def _is_replay(self, cells: Cells) -> bool:
        first, self._opening = [column[0].as_py() for column in cells.columns.values()], False
        earlier = self.state.first_reading
        self.state.first_reading = self.state.first_reading or first
        return first == earlier

    def finish(self) -> list[Answer]:
        """The last grid steps of a long-form feed that has ended."""
        columns = self.reader.columns
        cells = self.state.regrid.complete(
            self.schema, self.reader.source, columns.decimal if columns else None, ended=True
        )
        return self.answer(cells) if cells else []

    def _answers(self, cells: Cells) -> list[Answer]:
        try:
            wide = (
                self.state.regrid.add(cells, self.schema) if is_long(cells, self.schema) else cells
            )
            return self.answer(wide) if wide else []
        except ForewarnError as error:
            if len(cells) == 1:
                self.say(f"{error} Skipped.")
                return []
        halves = np.array_split(np.arange(len(cells)), 2)  # one bad line must not cost the others
        return [answer for half in halves for answer in self._answers(cells.take(half))]

    def answer(self, cells: Cells) -> list[Answer]:
        readings = self.schema.parse(cells)
        scores, before = self.scorer.score(readings), self.drift.found
        self.drift.add(readings.values[readings.running == 1])
        for remark in self.scorer.remarks():
            self.say(remark)
        for name, how in self.drift.found.items():
            if name not in before:
                self.say(f"Drift in {name}: {how}.")
        machines = np.array([*readings.unit.names, ""], object)[readings.unit.codes]
        numbered = replace(cells, before=self.state.readings)
        self.state.readings += len(cells)
        rows = records(key_columns(numbered, self.schema, scores), scores, self.scorer.alarms)
        return [
            (name, row | {"drift": list(self.drift.found)})
            for name, row in zip(machines, rows, strict=True)
        ]
