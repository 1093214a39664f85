"""A growing file or standard input as a source."""

import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path

from forewarn.core.errors import ForewarnError
from forewarn.sources.live.feed import Event, lines_of
from forewarn.sources.live.lines import Columns, LineReader
from forewarn.sources.live.source import Deliveries, Delivery, Position, Say
from forewarn.sources.schema import Schema


@dataclass
class Bookmark:
    """How far a feed of text has been read."""

    lines: int = 0  # taken from the current file or stream ...
    checksum: int = 0  # ... and their CRC
    columns: Columns | None = None
    first_reading: list[str | None] | None = None  # ever, by which a feed sent again is known
    unscored: list[str] = field(default_factory=list)  # lines that cannot be read a second time


def _checksum(lines: list[str], earlier: int) -> int:
    return zlib.crc32("".join(lines).encode(), earlier)


@dataclass(frozen=True)
class TextSource:
    """CSV or JSON Lines. A file is followed through rotations, and never ends."""

    path: Path | None  # None for standard input
    schema: Schema
    run: str = ""  # the machine, where each file is one
    key = "text"  # whatever the path, since a bookmark is checked against the file

    @property
    def name(self) -> str:
        return str(self.path or "The feed")

    def deliveries(self, position: Position, say: Say) -> Deliveries:
        bookmark = Bookmark(**position)
        if position.get("columns"):
            bookmark.columns = Columns(**position["columns"])
        reader = LineReader(self.schema, self.name, say, bookmark.columns, bookmark.lines)
        if bookmark.unscored:
            yield from self._take(bookmark.unscored, reader, bookmark, is_opening=False)
        resumed = self._after(bookmark) if self.path and bookmark.lines else None
        is_opening = resumed is None  # no reading has come from this file or stream yet
        if is_opening:
            reader.line = bookmark.checksum = 0
        for lines in resumed or lines_of(self.path):
            if lines is Event.IDLE:
                yield Delivery()
            elif lines is Event.ROTATED:
                say(f"{self.path} was replaced. Following the new file.")
                is_opening, reader.line, bookmark.checksum = True, 0, 0
            else:
                if not self.path:
                    yield Delivery(position=asdict(replace(bookmark, unscored=lines)))
                for delivery in self._take(lines, reader, bookmark, is_opening):
                    is_opening = is_opening and not delivery.pieces
                    yield delivery
        yield Delivery(is_last=True)

    def _take(
        self, lines: list[str], reader: LineReader, bookmark: Bookmark, is_opening: bool
    ) -> Deliveries:
        bookmark.unscored = []
        try:
            pieces = [replace(cells, run=self.run) for cells in reader.cells(lines)]
        except ForewarnError:
            if not self.path:
                yield Delivery(position=asdict(bookmark))  # or the lines would stop the next run
            raise
        starts_over = False
        if is_opening and pieces:
            first = [column[0].as_py() for column in pieces[0].columns.values()]
            starts_over = first == bookmark.first_reading
            bookmark.first_reading = bookmark.first_reading or first
        bookmark.lines, bookmark.checksum = reader.line, _checksum(lines, bookmark.checksum)
        bookmark.columns = reader.columns
        yield Delivery(pieces, asdict(bookmark), starts_over)

    def _after(self, bookmark: Bookmark) -> Iterator[list[str] | Event] | None:
        """The file from the bookmark on, if it still begins with the lines that were taken."""
        feed, left, checksum = lines_of(self.path), bookmark.lines, 0
        while not isinstance(lines := next(feed), Event):
            checksum = _checksum(lines[:left], checksum)
            if left <= len(lines):
                return chain([lines[left:]], feed) if checksum == bookmark.checksum else None
            left -= len(lines)
        return None
