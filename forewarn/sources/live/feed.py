"""Whole lines from standard input or a growing file, as they come."""

import codecs
import io
import os
import queue
import sys
import threading
import time
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from forewarn.core.errors import ForewarnError
from forewarn.sources.live.source import TICK_SECONDS
from forewarn.sources.text import encoding_of

_CHUNK = 2**16
_POLL_SECONDS = 0.002
_IDLE_POLL_SECONDS = 0.1
_BUSY_SECONDS = 5  # after so long without news, a file is polled less often
_TAIL_BYTES = 256
_LONGEST_LINE = 2**20


class Event(Enum):
    """What happens to a feed between its lines."""

    ROTATED = auto()  # what follows is another file
    IDLE = auto()


def _standard_input() -> Iterator[bytes | Event]:
    """Never reads ahead, because what has left the pipe but is not yet stored dies with a kill."""
    # A thread, because Windows cannot wait on a pipe with a timeout.
    wanted, chunks = threading.Semaphore(), queue.SimpleQueue[bytes]()

    def read() -> None:
        while wanted.acquire():
            chunks.put(os.read(sys.stdin.fileno(), _CHUNK))

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            chunk = chunks.get(timeout=TICK_SECONDS)
        except queue.Empty:
            yield Event.IDLE
            continue
        if not chunk:
            return
        yield chunk
        wanted.release()


def _growing(path: Path) -> Iterator[bytes | Event]:
    while True:
        with path.open("rb", buffering=0) as file:
            tail, heard = b"", time.monotonic()
            while True:
                # A file that was rewritten in place no longer has the bytes that were read last.
                file.seek(-len(tail), os.SEEK_CUR)
                if file.read(len(tail)) != tail:
                    break
                replaced = _is_replaced(path, file.fileno())
                if chunk := file.read(_CHUNK):
                    tail, heard = (tail + chunk)[-_TAIL_BYTES:], time.monotonic()
                    yield chunk
                elif replaced:
                    break
                else:
                    is_busy = time.monotonic() - heard < _BUSY_SECONDS
                    time.sleep(_POLL_SECONDS if is_busy else _IDLE_POLL_SECONDS)
                    yield Event.IDLE
        yield Event.ROTATED


def _is_replaced(path: Path, descriptor: int) -> bool:
    try:
        return not os.path.samestat(path.stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False  # moved away, and its successor is not there yet


def lines_of(path: Path | None) -> Iterator[list[str] | Event]:
    """A half-written line waits for its end. None is standard input; a file never ends."""
    splitter = _LineSplitter(str(path or "The feed"))
    for chunk in _growing(path) if path else _standard_input():
        if isinstance(chunk, Event):
            if chunk is Event.ROTATED:
                splitter = _LineSplitter(splitter.source)
            yield chunk
        elif lines := splitter.split(chunk):
            yield lines
    if last := splitter.finish():
        yield last


class _LineSplitter:
    """Bytes in, lines out. ASCII shows no encoding, so the first other line settles it."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._decoder: codecs.IncrementalDecoder | None = None
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._undecoded, self._rest, self._has_begun = b"", "", False

    def split(self, chunk: bytes, is_last: bool = False) -> list[str]:
        text = self._newlines.decode(self._decoded(self._undecoded + chunk, is_last), is_last)
        *lines, rest = (self._rest + text).split("\n")
        self._rest = rest[:_LONGEST_LINE]
        return lines

    def finish(self) -> list[str]:
        """The last line, if the feed ended without ending it."""
        lines = self.split(b"", is_last=True)
        return [*lines, self._rest] if self._rest else lines

    def _decoded(self, raw: bytes, is_last: bool) -> str:
        self._undecoded = b""
        if self._decoder is None:
            is_wide = not self._has_begun and b"\0" in raw[:4]  # UTF-16, which must say so at once
            if raw.isascii() and not is_wide:
                self._has_begun = True
                return raw.decode("ascii")
            # The bytes may end within a character, so only whole lines are judged.
            line_end = max(raw.rfind(b"\n"), raw.rfind(b"\r")) + 1
            whole = raw if is_last else raw[: len(raw) & ~1 if is_wide else line_end]
            if whole.isascii() and not is_wide:
                self._undecoded = raw[len(whole) :][:_LONGEST_LINE]
                return whole.decode("ascii")
            try:
                self._decoder = codecs.getincrementaldecoder(encoding_of(whole, self.source))(
                    "replace"
                )
            except ForewarnError:
                if not self._has_begun:
                    raise
                return raw.decode("ascii", "replace")  # line noise must not end the feed
        return self._decoder.decode(raw, is_last)
