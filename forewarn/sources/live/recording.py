"""Files that are already written: exports dropped into a folder, and a recording replayed."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells
from forewarn.sources.files import read_whole, tables_in
from forewarn.sources.live.source import (
    ROWS_PER_DELIVERY,
    TICK_SECONDS,
    Deliveries,
    Delivery,
    Position,
    Say,
    SourceDownError,
)
from forewarn.sources.pieces import wide_pieces
from forewarn.sources.schema import Schema

_SETTLE_SECONDS = 2  # a file that has not changed for so long is taken to be whole
_LONGEST_PAUSE = 5  # steps; a replay does not sit out the gaps in its recording


def _in_time_order(cells: Cells, schema: Schema) -> Cells:
    return cells.take(np.argsort(schema.times(cells), kind="stable"))


@dataclass(frozen=True)
class FolderSource:
    """Each file that appears or changes is read once, oldest first. None is moved or deleted."""

    folder: Path
    schema: Schema
    run_in: Callable[[Path], str]
    key = "folder"

    @property
    def name(self) -> str:
        return str(self.folder)

    def deliveries(self, position: Position, say: Say) -> Deliveries:
        taken: dict[str, list[int]] = position.get("files", {})  # modification time and size
        under_way = position.get("under_way")  # a file's name and version, and the rows taken
        span = position.get("span", 0.0)
        while True:
            before = self._versions()
            settled_at = time.monotonic() + _SETTLE_SECONDS
            while time.monotonic() < settled_at:
                yield Delivery(export_span=span)
                time.sleep(TICK_SECONDS)
            present = self._versions()
            taken = {name: version for name, version in taken.items() if name in present}
            for name in sorted(present, key=lambda name: (present[name][0], name)):
                version = present[name]
                if version == taken.get(name):
                    continue
                if version != before.get(name):
                    break  # it is still being written, and later files must not overtake it
                done = under_way[2] if under_way and under_way[:2] == [name, version] else 0
                if (cells := self._read(self.folder / name, say)) is not None:
                    span = self._span_of(cells)
                    for start in range(done, len(cells), ROWS_PER_DELIVERY):
                        end = min(start + ROWS_PER_DELIVERY, len(cells))
                        reached = {"files": taken, "under_way": [name, version, end]}
                        piece = cells.take(np.arange(start, end))
                        yield Delivery([piece], reached, export_span=span)
                taken[name] = version
                yield Delivery(position={"files": taken, "span": span}, export_span=span)

    def _versions(self) -> dict[str, list[int]]:
        if not self.folder.is_dir():
            raise SourceDownError("the folder is not there")
        try:
            stats = {file: file.stat() for file in tables_in(self.folder)}
        except ForewarnError:
            return {}  # no export has come yet
        return {
            file.relative_to(self.folder).as_posix(): [stat.st_mtime_ns, stat.st_size]
            for file, stat in stats.items()
        }

    def _read(self, file: Path, say: Say) -> Cells | None:
        try:
            cells = replace(read_whole(file, self.schema.read), run=self.run_in(file))
            return _in_time_order(cells, self.schema)
        except ForewarnError as error:
            say(f"{error} The file is skipped until it changes.")
            return None

    def _span_of(self, cells: Cells) -> float:
        times = self.schema.times(cells)
        times = times[np.isfinite(times)]
        return float(np.ptp(times)) if len(times) else 0.0


@dataclass(frozen=True)
class Recording:
    """A file played `speed` times as fast as recorded or, without dates, so many rows a second."""

    path: Path
    schema: Schema
    run: str
    speed: float
    by_time: bool  # otherwise in the file's order
    key = "recording"

    @property
    def name(self) -> str:
        return str(self.path)

    def deliveries(self, position: Position, say: Say) -> Deliveries:
        clock, previous = time.monotonic(), np.nan
        for cells in self._pieces():
            pauses = np.ones(len(cells))
            if self.schema.clock.kind == "dates" and len(cells):
                times = self.schema.times(cells)
                pauses, previous = np.nan_to_num(np.diff(times, prepend=previous)), times[-1]
                pauses = pauses.clip(0, _LONGEST_PAUSE * self.schema.clock.step)
            yield from _when_due(cells, clock + pauses.cumsum() / self.speed)
            clock += pauses.sum() / self.speed
        yield Delivery(is_last=True)

    def _pieces(self) -> Iterator[Cells]:
        if self.path.is_dir():
            return wide_pieces(self.path, self.schema, None)
        if self.by_time:
            whole = replace(read_whole(self.path, self.schema.read), run=self.run)
            return iter([_in_time_order(whole, self.schema)])
        return (replace(cells, run=self.run) for cells in wide_pieces(self.path, self.schema, None))


def _when_due(cells: Cells, due: Array) -> Deliveries:
    """The rows, each no sooner than its moment on the monotonic clock."""
    start = 0
    while start < len(cells):
        time.sleep(np.clip(due[start] - time.monotonic(), 0, TICK_SECONDS))
        end = min(int(np.searchsorted(due, time.monotonic(), "right")), start + ROWS_PER_DELIVERY)
        yield Delivery([cells.take(np.arange(start, end))] if end > start else [])
        start = end
