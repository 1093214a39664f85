"""The monitor's main loops: following a feed, and replaying a recording."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import chain
from pathlib import Path

import numpy as np

from forewarn.bundle.bundle import Bundle
from forewarn.core.errors import ForewarnError
from forewarn.service.display import Display
from forewarn.service.repairs import read_repairs, remarks_on
from forewarn.service.store import Store
from forewarn.service.watcher import State, Watcher, checksum_of
from forewarn.sources.files import TEXT, suffix_of
from forewarn.sources.live.feed import Event, lines_of
from forewarn.sources.pieces import wide_pieces

_LEAST_SILENCE = 10  # seconds
_SILENT_STEPS = 5
_REPLAYED_ROWS = 500


@dataclass(frozen=True)
class Watch:
    bundle: Bundle
    path: Path | None  # None for standard input
    display: Display
    repairs: Path | None = None
    new: bool = False

    def _watcher(self, state: State) -> Watcher:
        source, run = (
            (str(self.path), self.bundle.run_in(self.path)) if self.path else ("The feed", "")
        )
        return Watcher(self.bundle, state, source, run, self.new, self.display.say)

    def replay(self, speed: float) -> None:
        """So many times faster than recorded or, without dates, so many readings a second."""
        if not self.path:
            raise ForewarnError("--speed replays a recorded file. Name one instead of -.")
        schema, watcher = self.bundle.schema, self._watcher(State(""))
        if self.repairs:
            self._add_repairs(self.repairs, watcher)
        due, previous = time.monotonic(), np.nan
        for piece in wide_pieces(self.path, schema, None):
            for start in range(0, len(piece), _REPLAYED_ROWS):
                cells = piece.take(np.arange(start, min(start + _REPLAYED_ROWS, len(piece))))
                cells = cells if self.path.is_dir() else replace(cells, run=watcher.run)
                pauses = np.ones(len(cells))
                if schema.clock.kind == "dates":
                    times = schema.times(cells)
                    pauses, previous = np.nan_to_num(np.diff(times, prepend=previous)), times[-1]
                    pauses = pauses.clip(0, _SILENT_STEPS * schema.clock.step)
                for pause, answer in zip(pauses, watcher.answer(cells), strict=True):
                    due += pause / speed
                    time.sleep(max(due - time.monotonic(), 0))
                    self.display.show([answer])

    def follow(self, model: Path, folder: Path | None, fresh: bool, silence: float | None) -> None:
        if self.path and not self.path.is_file():
            raise ForewarnError(f"{self.path} is not a file. Check the path.")
        if self.path and (
            self.path.suffix == ".gz" or suffix_of(self.path) not in {*TEXT, "", ".log"}
        ):
            raise ForewarnError(
                f"Only a text file can be followed. Replay {self.path} with --speed."
            )
        digest = sha256(model.read_bytes()).hexdigest()
        name = sha256(f"{digest}{self.path and self.path.resolve()}".encode()).hexdigest()[:12]
        store = Store(folder or Path(".forewarn") / f"watch-{name}", digest, fresh)
        watcher = self._watcher(store.state)
        feed = self._resumed(watcher, store)
        clock = self.bundle.schema.clock
        usual = max(_LEAST_SILENCE, _SILENT_STEPS * clock.step * (clock.kind == "dates"))
        heard, silent, logged = time.monotonic(), False, None
        for lines in feed:
            if self.repairs and logged != (logged := _version(self.repairs)):
                self._take_repairs(self.repairs, watcher, store)
            if lines is Event.ROTATED:
                self.display.say(f"{self.path} was replaced. Following the new file.")
                watcher.begin_source()
                store.save()
            elif lines is Event.IDLE:
                if not silent and (quiet := time.monotonic() - heard) > (silence or usual):
                    self.display.say(f"The feed has been silent for {quiet:.0f} s.")
                    silent = True
                self.display.show([])
            else:
                if silent:
                    self.display.say("The feed is back.")
                heard, silent = time.monotonic(), False
                store.record(lines)
                self.display.show(watcher.take(lines))
                store.answered()
        self.display.show(watcher.finish())
        store.save()
        store.close()

    def _resumed(self, watcher: Watcher, store: Store) -> Iterator[list[str] | Event]:
        """Restores the state, and returns the feed from where it was left."""
        state, unanswered = store.state, []
        watcher.say = lambda _: None
        for lines, answered in store.journalled():
            answers = watcher.take(lines)
            unanswered = [] if answered or not self.path else answers
        watcher.say = self.display.say
        if state.tracks:
            self.display.say(
                f"Resuming with the history of {len(state.tracks)} machine(s); --fresh starts anew."
            )
        self.display.show(unanswered)
        feed = self._after(state.lines, state.checksum) if self.path and state.lines else None
        if feed is None:
            watcher.begin_source()
        store.save()
        return feed or lines_of(self.path)

    def _after(self, count: int, checksum: int) -> Iterator[list[str] | Event] | None:
        """The file from this line on, if it still begins with the lines that were taken."""
        feed, seen = lines_of(self.path), 0
        while not isinstance(lines := next(feed), Event):
            seen, rest, count = checksum_of(lines[:count], seen), lines[count:], count - len(lines)
            if count <= 0:
                return chain([rest], feed) if seen == checksum else None
        return None

    def _add_repairs(self, path: Path, watcher: Watcher) -> None:
        watcher.add_repairs(repairs := read_repairs(path, self.bundle))
        for remark in remarks_on(repairs, self.bundle):
            self.display.say(remark)

    def _take_repairs(self, path: Path, watcher: Watcher, store: Store) -> None:
        try:
            self._add_repairs(path, watcher)
        except ForewarnError as error:
            if not watcher.state.lines:
                raise
            self.display.say(f"{error} The repairs known so far still hold.")
        store.save()


def _version(path: Path) -> tuple[int, int]:
    stat = path.stat() if path.exists() else None
    return (stat.st_mtime_ns, stat.st_size) if stat else (0, 0)
