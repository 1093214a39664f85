"""The monitor's memory on disk: a snapshot now and then, and a journal of the lines since.

Lines are journalled before they are answered, so a kill at any moment loses none.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from forewarn.core import archive
from forewarn.core.errors import ForewarnError
from forewarn.service.watcher import State

_LINES_PER_SNAPSHOT = 5_000


class Store:
    def __init__(self, folder: Path, model: str, fresh: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._snapshot, self._lines = folder, folder / "state.zip", 0
        self._lock = FileLock(folder / "lock")
        self._journal: IO[str] | None = None
        try:
            self._lock.acquire(timeout=2)
        except Timeout as error:
            raise ForewarnError(
                f"Another `forewarn watch` keeps its state in {folder}. "
                "Give this one its own --state."
            ) from error
        resumes = self._snapshot.exists() and not fresh
        self.state = archive.load(self._snapshot, State) if resumes else State(model, generation=-1)
        if self.state.model != model:
            raise ForewarnError(
                f"{folder} holds the state of another model. Pass --fresh to discard it."
            )

    @property
    def _journal_path(self) -> Path:
        return self._folder / f"journal-{self.state.generation}.jsonl"

    def journalled(self) -> Iterator[tuple[list[str], bool]]:
        """The batches since the snapshot, and whether each one's answers were given out."""
        text = self._journal_path.read_text("utf-8") if self._journal_path.exists() else ""
        entries = text.split("\n")[:-1]  # the last may be cut off
        for at, entry in enumerate(entries):
            if entry:
                yield json.loads(entry), at + 1 < len(entries)

    def record(self, lines: list[str]) -> None:
        self._write(json.dumps(lines) + "\n")
        self._lines += len(lines)

    def answered(self) -> None:
        self._write("\n")
        if self._lines >= _LINES_PER_SNAPSHOT:
            self.save()

    def _write(self, text: str) -> None:
        assert self._journal
        self._journal.write(text)
        self._journal.flush()

    def save(self) -> None:
        self.close()
        self.state.generation += 1
        self._journal_path.unlink(missing_ok=True)
        archive.save(self._snapshot, self.state)
        for old in self._folder.glob("journal-*.jsonl"):
            old.unlink()
        self._journal = self._journal_path.open("w", encoding="utf-8")
        self._lines = 0

    def close(self) -> None:
        if self._journal:
            self._journal.close()
