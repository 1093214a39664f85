"""From what the user typed to a source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from forewarn.core.errors import ForewarnError
from forewarn.sources.files import JSON_LINES, TEXT, suffix_of
from forewarn.sources.live.recording import FolderSource, Recording
from forewarn.sources.live.source import Address, Source
from forewarn.sources.live.text import TextSource
from forewarn.sources.schema import Schema

STANDARD_INPUT = "-"
_FOLLOWED_SUFFIXES = {*TEXT, "", ".log", *JSON_LINES}


@dataclass(frozen=True)
class SourceOptions:
    """The command line's account of a source."""

    address: str  # a file, a folder, a URL, or - for standard input
    speed: float | None = None  # replay a recording
    query: str | None = None
    cursor: str | None = None
    poll: float = 5  # seconds
    nodes: Path | None = None
    by_time: bool = False  # a recording is replayed in order of time, whatever the file's order

    @property
    def path(self) -> Path | None:
        """The file or folder, if it is one."""
        is_path = self.address != STANDARD_INPUT and "://" not in self.address
        return Path(self.address) if is_path else None


def open_source(options: SourceOptions, schema: Schema, run_in: Callable[[Path], str]) -> Source:
    """Nothing is connected to yet. `run_in` names a file's machine, where each file is one."""
    address, path = options.address, options.path
    scheme = address.partition("://")[0].lower()
    if options.speed:
        if not (path and path.exists()):
            raise ForewarnError("--speed replays a recorded file. Name one that exists.")
        return Recording(path, schema, run_in(path), options.speed, options.by_time)
    if address == STANDARD_INPUT:
        return TextSource(None, schema)
    if path:
        return _on_disk(path, schema, run_in)
    if scheme in ("mqtt", "mqtts"):
        with _needing_extra("mqtt"):
            from forewarn.sources.live.mqtt import MqttSource
        return MqttSource(address, schema)
    if scheme == "opc.tcp":
        with _needing_extra("opcua"):
            from forewarn.sources.live.opcua import OpcUaSource
        return OpcUaSource(address, schema, options.nodes)
    if not options.query:
        raise ForewarnError(
            f"{Address.from_url(address).public} is neither mqtt:// nor opc.tcp://. "
            "If it is a database, pass --query with the SELECT that gives its readings."
        )
    with _needing_extra("sql"):
        from forewarn.sources.live.sql import SqlSource
    return SqlSource(address, schema, options.query, options.cursor, options.poll)


def _on_disk(path: Path, schema: Schema, run_in: Callable[[Path], str]) -> Source:
    if path.is_dir():
        return FolderSource(path, schema, run_in)
    if not path.is_file():
        raise ForewarnError(f"{path} is not a file. Check the path.")
    if path.suffix == ".gz" or suffix_of(path) not in _FOLLOWED_SUFFIXES:
        raise ForewarnError(f"Only a text file can be followed. Replay {path} with --speed.")
    return TextSource(path, schema, run_in(path))


@contextmanager
def _needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ForewarnError(
            f"This source needs {error.name}. Install it with: pip install 'forewarn[{extra}]'"
        ) from error
