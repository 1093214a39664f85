"""Stopping when too much of the data cannot be read, instead of learning from the rest."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells
from forewarn.sources.names import listed
from forewarn.sources.schema import Schema

_FEW = 5  # rows, such as the totals below a short table, that never stop a run
_REMEDY = "Correct the export or, to go on without them, raise read.max_unreadable."


@dataclass
class Unreadable:
    """The rows that have no machine or no time."""

    rows: int = 0  # all that were read
    lost: Counter[str] = field(default_factory=Counter)  # by column
    first: dict[str, str] = field(default_factory=dict)  # by column: the file, row and cell

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Of all these files."""
        first = {name: place for part in parts[::-1] for name, place in part.first.items()}
        return cls(sum(part.rows for part in parts), sum((p.lost for p in parts), Counter()), first)

    def add(self, cells: Cells, schema: Schema, no_machine: Array, no_time: Array) -> None:
        """Counts one piece."""
        self.rows += len(cells)
        for column, lost in ((schema.unit, no_machine), (schema.time, no_time)):
            if column and lost.any():
                self.lost[column] += int(lost.sum())
                row = int(lost.argmax())
                cell = cells[column][row].as_py() if cells.find(column) else None
                place = f"{Path(cells.source).name}, row {cells.lines[row]}"
                self.first.setdefault(column, place + (f": '{cell}'" if cell else ", empty"))

    def require_few(
        self, schema: Schema, statuses: Mapping[str, Counter[str]], source: str
    ) -> None:
        """`statuses` has, by sensor, the cells that were not numbers.

        Words such as 'Bad' are readings that the historian knew to be missing. Cells that start
        like a number are readings that would be lost.
        """
        allowed = max(schema.read.max_unreadable * self.rows, _FEW)
        for column, count in self.lost.items():
            if count > allowed or count == self.rows:
                raise ForewarnError(
                    f"{source}, column '{column}' is empty or unreadable in {count:,} of "
                    f"{self.rows:,} rows (first in {self.first[column]}). {_REMEDY}"
                )
        for sensor, words in statuses.items():
            garbled = [word for word in words if re.match(r"[+-]?[.,]?\d(?!\.#)", word)]
            if (count := sum(words[word] for word in garbled)) > allowed:
                raise ForewarnError(
                    f"{source}, column '{sensor}' has {count:,} cells that are not numbers in one "
                    f"unit, such as {listed(garbled, 3)}. {_REMEDY}"
                )
