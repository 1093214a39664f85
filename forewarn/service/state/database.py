"""The state's tables, and transactions on them.

A change to a table needs a new FORMAT and a migration from the one before, since what users have
stored must open in every later release. Format 1 was a folder of files: see `format_1.py`.
"""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from forewarn.core.errors import ForewarnError

FORMAT = 2
FILE_NAME = "state.sqlite"

_TABLES = f"""
BEGIN;
CREATE TABLE notes (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
CREATE TABLE machines (id INTEGER PRIMARY KEY, name TEXT NOT NULL, raised TEXT NOT NULL);
CREATE TABLE readings (
    machine INTEGER NOT NULL, number INTEGER NOT NULL, time REAL NOT NULL, layout INTEGER NOT NULL,
    running REAL, sensors BLOB NOT NULL, categories TEXT, results BLOB
);
CREATE UNIQUE INDEX readings_by_machine ON readings (machine, number);
CREATE TABLE memories (
    machine INTEGER PRIMARY KEY, made_by TEXT NOT NULL, number INTEGER NOT NULL,
    memory BLOB NOT NULL
);
CREATE TABLE repairs (
    machine TEXT NOT NULL, time REAL NOT NULL, stopped REAL, failed INTEGER, note TEXT,
    PRIMARY KEY (machine, time)
);
CREATE TABLE episodes (
    id TEXT PRIMARY KEY, machine TEXT NOT NULL, opened REAL NOT NULL, ended_at REAL,
    json TEXT NOT NULL
);
CREATE INDEX episodes_by_machine ON episodes (machine);
CREATE TABLE notices (
    id TEXT PRIMARY KEY, at REAL NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL, message TEXT
);
CREATE INDEX notices_by_message ON notices (message);
CREATE TABLE messages (
    id TEXT PRIMARY KEY, at REAL NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL,
    sent_to TEXT NOT NULL, is_sent INTEGER NOT NULL
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class StateError(ForewarnError):
    """The state cannot be read or written. What is in memory may be ahead of it, so we stop."""


class Database:
    """One connection, which threads take in turn."""

    def __init__(self, folder: Path | None, fresh: bool = False, owned: bool = True) -> None:
        """Without a folder nothing is kept. Only one process may own a state; any may read it."""
        self.folder, self._lock, self._file_lock = folder, threading.RLock(), None
        self._name = str(folder / FILE_NAME) if folder else ":memory:"
        if folder and owned:
            self._file_lock = _locked(folder)
        if folder and fresh:
            for suffix in ("", "-wal", "-shm"):
                Path(self._name + suffix).unlink(missing_ok=True)
        with self._explained():
            self._sql = sqlite3.connect(self._name, isolation_level=None, check_same_thread=False)
            (stored,) = self._sql.execute("PRAGMA user_version").fetchone()
            if stored > FORMAT:
                raise StateError(
                    f"{self._name} has format {stored}, and this forewarn reads up to {FORMAT}. "
                    "Upgrade forewarn."
                )
            self._sql.execute("PRAGMA journal_mode = WAL")
            if not stored:
                self._sql.executescript(_TABLES)

    def skip_disk_flushes(self) -> None:
        """Commits then outlive a kill but not a power cut: enough where none is acknowledged."""
        self._sql.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and alone among this process's threads. One within another joins it."""
        with self._lock, self._explained():
            if self._sql.in_transaction:
                yield self._sql
                return
            self._sql.execute("BEGIN")
            with self._sql:
                yield self._sql

    def query(self, statement: str, *values: Any) -> list[Any]:
        """Runs one statement, and returns its rows."""
        with self.transaction() as sql:
            return sql.execute(statement, values).fetchall()

    def note(self, name: str, default: Any = None) -> Any:
        """A named piece of JSON, such as a source's position."""
        found = self.query("SELECT json FROM notes WHERE name = ?", name)
        return json.loads(found[0][0]) if found else default

    def set_note(self, name: str, value: Any) -> None:
        """Stores what `note` gives."""
        self.query("REPLACE INTO notes VALUES (?, ?)", name, json.dumps(value, default=str))

    def close(self) -> None:
        """Waits for any transaction, and lets another process own the state."""
        with self._lock:
            self._sql.close()
        if self._file_lock:
            self._file_lock.release()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StateError(
                f"The state in {self._name} cannot be used: {error}. Check the disk. If the file "
                "is damaged, restore a copy, or pass --fresh to discard it."
            ) from error


def _locked(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(timeout=2)
    except Timeout as error:
        raise ForewarnError(
            f"Another forewarn keeps its state in {folder}. Give this one a --state of its own."
        ) from error
    return lock
