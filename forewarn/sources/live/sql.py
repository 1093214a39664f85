"""A polled SQL query as a source. It runs in a transaction that is never committed."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
import sqlalchemy as sa

from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells
from forewarn.sources.live.records import RecordReader, as_cells
from forewarn.sources.live.source import (
    ROWS_PER_DELIVERY,
    TICK_SECONDS,
    Address,
    Deliveries,
    Delivery,
    Position,
    Say,
)
from forewarn.sources.names import require
from forewarn.sources.schema import Schema

_OVERLAP_STEPS = 10  # each poll looks back this far, for machines whose rows are written late
_LEAST_OVERLAP_SECONDS = 60
_CLOCK_SKEW_SECONDS = 60
_TYPES: dict[str, Callable[[str], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "Decimal": Decimal,
    "int": int,
    "float": float,
}


@dataclass
class _Cursor:
    """Where the next poll begins."""

    since: tuple[str, str] | None = None  # a value of the ordering column: its type and its text
    newest: dict[str, float] = field(default_factory=dict)  # time taken, by machine (and tag)

    def move_to(self, value: Any) -> None:
        self.since = type(value).__name__, str(value)

    @property
    def value(self) -> Any:
        return self.since and _TYPES.get(self.since[0], str)(self.since[1])


class SqlSource:
    """Takes the query's new rows, by their time or by a column that only ever grows."""

    def __init__(
        self, url: str, schema: Schema, query: str, counter: str | None, seconds: float
    ) -> None:
        self._address, self._schema = Address.from_url(url), schema
        self._counter, self._seconds, self.name = counter, seconds, self._address.public
        self.key = f"{self.name} by {counter or 'time'}"
        self._reader, self._has_seen_future = RecordReader(schema), False
        if not counter and (schema.clock.kind != "dates" or schema.read.time_of_day):
            raise ForewarnError(
                "The readings have no single column of dates and times that tells which rows are "
                "new. Pass --cursor with a column that only grows, such as the row's id."
            )
        # A colon would begin a parameter, and the line break ends a closing comment.
        escaped = query.strip().removesuffix(";").replace(":", r"\:")
        self._rows = sa.select(sa.text("*")).select_from(sa.text(f"({escaped}\n) readings"))
        try:
            target = sa.make_url(url)
            if target.username and self._address.password:
                target = target.set(password=self._address.password)
            if target.get_backend_name() == "sqlite" and "uri" not in target.query:
                read_only = {"mode": "ro", "uri": "true"}
                target = target.set(database=f"file:{target.database}", query=read_only)
            self._database = sa.create_engine(target)
        except (sa.exc.ArgumentError, ImportError, ValueError) as error:
            raise ForewarnError(
                f"{self.name} is not a source that can be opened: {self._address.down(error)}. "
                "Check the address, and install the database's driver."
            ) from None

    def deliveries(self, position: Position, say: Say) -> Deliveries:
        cursor = _Cursor(**position)
        try:
            while True:
                yield from self._poll(cursor, say)
                next_poll = time.monotonic() + self._seconds
                while (left := next_poll - time.monotonic()) > 0:
                    yield Delivery()
                    time.sleep(min(left, TICK_SECONDS))
        except sa.exc.SQLAlchemyError as error:
            raise self._address.down(getattr(error, "orig", None) or error) from None
        finally:
            self._database.dispose()

    def _poll(self, cursor: _Cursor, say: Say) -> Deliveries:
        recent: list[tuple[float, Any]] = []  # times that the next poll may begin at
        for rows, ordering in self._pages(cursor):
            cells = as_cells(self._reader.strictly(rows, "The query"), self.name)
            if self._counter:
                cursor.move_to(ordering[-1])
            else:
                times = self._schema.times(cells).copy()
                self._hold_back_future(times, ordering, say)
                cells = self._not_yet_taken(cells, times, ordering, cursor, recent)
            if len(cells):
                yield Delivery([cells], asdict(cursor))

    def _pages(self, cursor: _Cursor) -> Iterator[tuple[Sequence[Any], list[Any]]]:
        """The rows from the cursor on, and each one's value in the column that orders them."""
        with self._database.connect() as connection:
            connection.execution_options(postgresql_readonly=True)
            names = list(connection.execute(self._rows.where(sa.text("1 = 0"))).keys())
            key = "--cursor" if self._counter else "data.time"
            name = require(self._counter or str(self._schema.time), names, key, "in the query")
            column: sa.ColumnClause[Any] = sa.column(name)
            since = sa.bindparam("since", type_=sa.types.NullType())  # as the driver gave it
            query = self._rows.where(column.is_not(None)).order_by(column)
            if cursor.since:
                query = query.where(column > since if self._counter else column >= since)
            connection.execution_options(yield_per=ROWS_PER_DELIVERY)
            result = connection.execute(query, {"since": cursor.value} if cursor.since else {})
            for rows in result.mappings().partitions(ROWS_PER_DELIVERY):
                yield rows, [row[name] for row in rows]

    def _hold_back_future(self, times: Array, ordering: list[Any], say: Say) -> None:
        """Blanks such times, or one wrong date would carry the cursor past all later rows."""
        ahead = np.flatnonzero(times > time.time() + _CLOCK_SKEW_SECONDS)
        if len(ahead) and not self._has_seen_future:
            self._has_seen_future = True
            say(
                f"The query has a row dated {ordering[ahead[0]]}, ahead of this computer's clock. "
                "Such rows wait for their time. If they are local times, pass --timezone."
            )
        times[ahead] = np.nan

    def _not_yet_taken(
        self,
        cells: Cells,
        times: Array,
        ordering: list[Any],
        cursor: _Cursor,
        recent: list[tuple[float, Any]],
    ) -> Cells:
        """Drops the overlap with the last poll, and moves the cursor."""
        schema = self._schema
        overlap = max(_OVERLAP_STEPS * schema.clock.step, _LEAST_OVERLAP_SECONDS)
        due = np.flatnonzero(np.isfinite(times)).tolist()
        series = [name for name in (schema.unit, schema.read.tag) if name and cells.find(name)]
        labels = [cells[name].to_pylist() for name in series]
        fresh = []
        for row in due:
            key = "/".join(str(label[row]) for label in labels)
            if times[row] > cursor.newest.get(key, -np.inf):
                cursor.newest[key] = float(times[row])
                fresh.append(row)
        if due:
            candidates = [*recent, *{times[row]: ordering[row] for row in due}.items()]
            recent[:] = [pair for pair in candidates if pair[0] >= times[due[-1]] - overlap]
            if older := candidates[: -len(recent)]:
                cursor.move_to(older[-1][1])
        return cells.take(np.array(fresh, int))
