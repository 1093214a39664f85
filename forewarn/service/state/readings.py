"""Each machine's stored readings and their scores.

They are the journal from which a restart catches up, the past that another model replays, and the
history that the page draws. A row's layout names its model and columns, so models may differ.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from forewarn.core.arrays import Array
from forewarn.scoring.model import Scores
from forewarn.scoring.scorer import EXPECTED
from forewarn.service.page.history import History
from forewarn.service.state.database import Database
from forewarn.sources.cells import Words
from forewarn.sources.names import find
from forewarn.sources.schema import Readings

_SENSORS, _RESULTS = np.dtype("<f8"), np.dtype("<f4")  # a replay must be exact; a chart need not


@dataclass(frozen=True)
class Layout:
    """What a stored row's numbers are. Its results are the scores, then each expected reading."""

    model: str
    sensors: list[str]
    categories: list[str]
    scores: list[str]


class StoredReadings:
    """Written in one layout, and read back in it whatever they were written in."""

    def __init__(self, database: Database, layout: Layout) -> None:
        self._database, self._layout, text = database, layout, json.dumps(asdict(layout))
        database.query("INSERT OR IGNORE INTO layouts (json) VALUES (?)", text)
        [(self._layout_id,)] = database.query("SELECT id FROM layouts WHERE json = ?", text)
        self._stored_layout = cache(self._read_layout)

    def add(
        self,
        machines: Sequence[int],
        numbers: Sequence[int],
        times: Array,
        readings: Readings,
        scores: Scores | None,
    ) -> None:
        """`numbers` count each machine's readings from 1. Rows without scores are not drawn."""
        nothing = [None] * len(readings)
        results: Iterable[bytes | None] = nothing
        if scores:
            columns = [*(scores[name] for name in self._layout.scores), scores[EXPECTED]]
            with np.errstate(over="ignore"):
                results = _row_bytes(np.column_stack(columns), _RESULTS)
        words = [readings.categories[name] for name in self._layout.categories]
        spelled = (np.array([*column.names, None], object)[column.codes] for column in words)
        rows = zip(
            machines,
            numbers,
            times.tolist(),
            [self._layout_id] * len(readings),
            readings.running.tolist(),
            _row_bytes(readings.values, _SENSORS),
            map(json.dumps, zip(*spelled, strict=True)) if words else nothing,
            results,
            strict=True,
        )
        with self._database.transaction() as sql:
            sql.executemany("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def count(self, machine: int) -> int:
        """The number of the machine's last reading."""
        statement = "SELECT max(number) FROM readings WHERE machine = ?"
        return self._database.query(statement, machine)[0][0] or 0

    def after(self, machine: int, name: str, number: int) -> Readings | None:
        """The machine's readings after that number, as they arrived. A new sensor is missing."""
        rows = self._database.query(
            "SELECT layout, time, running, sensors, categories FROM readings "
            "WHERE machine = ? AND number > ? ORDER BY number",
            machine,
            number,
        )
        pieces = [
            self._readings(name, self._stored_layout(layout), list(alike))
            for layout, alike in groupby(rows, itemgetter(0))
        ]
        return Readings.joined(pieces) if pieces else None

    def history(self, machine: int, after_number: int, start: float, end: float) -> History:
        """The scored readings between two times, in order of time."""
        rows = self._database.query(
            "SELECT layout, time, running, sensors, results FROM readings WHERE machine = ? "
            "AND number > ? AND time BETWEEN ? AND ? AND results NOT NULL ORDER BY time",
            machine,
            after_number,
            start,
            end,
        )
        names, sensors = self._layout.scores, self._layout.sensors
        parts = [np.empty((0, len(names) + 2 * len(sensors)))]
        for layout, alike in groupby(rows, itemgetter(0)):
            stored = self._stored_layout(layout)
            _, _, running, raw, results = zip(*alike, strict=True)
            values = _matrix(raw, _SENSORS)
            values[np.array(running, float) == 0] = np.nan  # a stop's zeros would flatten a chart
            scores, expected = np.hsplit(_matrix(results, _RESULTS), [len(stored.scores)])
            columns = [
                _rearranged(scores, stored.scores, names),
                _rearranged(values, stored.sensors, sensors),
                _rearranged(expected, stored.sensors, sensors),
            ]
            parts.append(np.hstack(columns))
        by_column = iter(np.vstack(parts).T)
        figures, read, expectations = (
            {name: next(by_column) for name in group} for group in (names, sensors, sensors)
        )
        known = {name: column for name, column in expectations.items() if np.isfinite(column).any()}
        return History(np.array([row[1] for row in rows], float), figures, read, known)

    def last_running(self, machine: int, before: float) -> float | None:
        """When the machine was last seen running before that time."""
        statement = "SELECT max(time) FROM readings WHERE machine = ? AND running = 1 AND time < ?"
        return self._database.query(statement, machine, before)[0][0]

    def forget(self, machine: int, through: int, life_start: float, early: int) -> None:
        """Deletes readings up to that number, but not the `early` ones of the present life.

        Another model takes its baseline from those.
        """
        expired = "FROM readings WHERE machine = :machine AND number <= :through"
        this_life = f"SELECT number {expired} AND time >= :life_start"
        with self._database.transaction() as sql:
            sql.execute(
                f"DELETE {expired} AND number NOT IN ({this_life} ORDER BY number LIMIT 1) "
                f"AND number NOT IN ({this_life} AND running = 1 ORDER BY number LIMIT :early)",
                {"machine": machine, "through": through, "life_start": life_start, "early": early},
            )

    def _read_layout(self, layout: int) -> Layout:
        [(text,)] = self._database.query("SELECT json FROM layouts WHERE id = ?", layout)
        return Layout(**json.loads(text))

    def _readings(self, name: str, stored: Layout, rows: list[Any]) -> Readings:
        _, times, running, values, spelled = zip(*rows, strict=True)
        words = [
            dict(zip(stored.categories, json.loads(row or "[]"), strict=True)) for row in spelled
        ]
        categories = {
            category: Words.from_column(pa.array([row.get(category) for row in words], pa.string()))
            for category in self._layout.categories
        }
        return Readings(
            Words.repeated(name, len(rows)),
            np.array(times, float),
            _rearranged(_matrix(values, _SENSORS), stored.sensors, self._layout.sensors),
            categories,
            np.array(running, float),
        )


def _row_bytes(matrix: Array, kind: np.dtype[Any]) -> list[bytes]:
    raw, width = matrix.astype(kind).tobytes("C"), matrix.shape[1] * kind.itemsize
    return [raw[start : start + width] for start in range(0, len(raw), width)]


def _matrix(rows: Sequence[bytes], kind: np.dtype[Any]) -> Array:
    return np.frombuffer(b"".join(rows), kind).reshape(len(rows), -1).astype(float)


def _rearranged(matrix: Array, names: list[str], wanted: list[str]) -> Array:
    """The wanted columns, of NaN where there is none of that name."""
    if names == wanted:
        return matrix
    found = (find(name, names) for name in wanted)
    columns = [-1 if name is None else names.index(name) for name in found]
    return np.column_stack([matrix, np.full(len(matrix), np.nan)])[:, columns]
