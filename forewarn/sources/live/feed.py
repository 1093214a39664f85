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

from forewarn.sources.text import encoding_of

_CHUNK = 2**16
_POLL_SECONDS = 0.002
_IDLE_POLL_SECONDS = 0.1
_TICK_SECONDS = 0.25
_LONGEST_LINE = 2**20


class Event(Enum):
    ROTATED = auto()  # what follows is another file
    IDLE = auto()


def _standard_input() -> Iterator[bytes | Event]:
    # A thread, because Windows cannot wait on a pipe with a timeout.
    chunks: queue.Queue[bytes] = queue.Queue(maxsize=16)

    def read() -> None:
        while chunk := os.read(sys.stdin.fileno(), _CHUNK):
            chunks.put(chunk)
        chunks.put(b"")

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            chunk = chunks.get(timeout=_TICK_SECONDS)
        except queue.Empty:
            yield Event.IDLE
            continue
        if not chunk:
            return
        yield chunk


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
                    tail, heard = (tail + chunk)[-256:], time.monotonic()
                    yield chunk
                elif replaced:
                    break
                else:
                    time.sleep(
                        _POLL_SECONDS if time.monotonic() - heard < 5 else _IDLE_POLL_SECONDS
                    )
                    yield Event.IDLE
        yield Event.ROTATED


def _is_replaced(path: Path, descriptor: int) -> bool:
    try:
        return not os.path.samestat(path.stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False  # moved away, and its successor is not there yet


def lines_of(path: Path | None) -> Iterator[list[str] | Event]:
    """A half-written line waits for its end. None is standard input; a file never ends."""
    decoder, rest = None, ""
    for chunk in _growing(path) if path else _standard_input():
        if isinstance(chunk, Event):
            if chunk is Event.ROTATED:
                decoder, rest = None, ""
            yield chunk
            continue
        if decoder is None:
            decoder = _decoder(chunk, str(path or "The feed"))
        *lines, rest = (rest + decoder.decode(chunk)).split("\n")
        rest = rest[:_LONGEST_LINE]
        if lines:
            yield lines
    if rest:
        yield [rest]


def _decoder(start: bytes, source: str) -> io.IncrementalNewlineDecoder:
    """The first bytes may end within a character."""
    whole = start[: len(start) & ~1] if b"\0" in start else start[: start.rfind(b"\n") + 1 or None]
    decoder = codecs.getincrementaldecoder(encoding_of(whole, source))("replace")
    return io.IncrementalNewlineDecoder(decoder, translate=True)
