"""What one column looks like."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.core.arrays import Array
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, Words
from forewarn.sources.dates import TIME_OF_DAY
from forewarn.sources.flags import BLANK
from forewarn.sources.names import fold, words_in
from forewarn.sources.numbers import has_unit, numbers
from forewarn.sources.times import holds_dates, holds_serial_days

_STATUS_WORDS = 12  # more different words than this are not statuses in a numeric column
_MANY_VALUES = 10_000


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a sample of the data."""

    cells: Cells
    name: str
    read: Read

    def is_named(self, words: frozenset[str]) -> bool:
        """Whether its name has one of these words."""
        return bool(words_in(self.name) & words)

    def is_named_only(self, words: frozenset[str]) -> bool:
        """Whether its name has words, and none but these."""
        return set() < words_in(self.name) <= words

    @cached_property
    def words(self) -> Words:
        """Its cells as text. Spellings are merged, unless they are times or many numbers."""
        column = self.cells[self.name]
        are_many = self.is_dates or (self.is_numeric and self.distinct > _MANY_VALUES)
        return Words.as_written(column) if are_many else Words.from_column(column)

    @cached_property
    def is_dates(self) -> bool:
        """Whether it holds dates, with or without a time of day."""
        return holds_dates(self.cells[self.name]) or holds_serial_days(self.cells, self.name)

    @cached_property
    def is_time_of_day(self) -> bool:
        """Whether it holds times without a date."""
        sample = self.cells[self.name].drop_null()[:50].to_pylist()
        return bool(sample) and all(TIME_OF_DAY.match(str(cell)) for cell in sample)

    @cached_property
    def _numbers(self) -> tuple[Array, Counter[str]]:
        statuses: Counter[str] = Counter()
        if self.is_dates:
            return np.full(len(self.cells), np.nan), statuses
        return numbers(self.cells, self.name, self.read.decimal, statuses), statuses

    @property
    def values(self) -> Array:
        """Its cells as numbers, with NaN for any other cell."""
        return self._numbers[0]

    @cached_property
    def present(self) -> Array:
        """Its numbers alone."""
        return self.values[~np.isnan(self.values)]

    @cached_property
    def is_numeric(self) -> bool:
        """Also when it is mostly status words, as long as the rest looks like measurements."""
        statuses = self._numbers[1]
        words = [word for word in statuses if fold(word) not in BLANK | {"none"}]
        if len(self.present) > sum(statuses[word] for word in words):
            return True
        if sum(map(has_unit, words)) > max(_STATUS_WORDS, len(words) / 2):
            return True  # in units that do not convert, which reading it will then say
        return len(statuses) <= _STATUS_WORDS < len(np.unique(self.present))

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers."""
        return self.is_numeric and bool((self.present % 1 == 0).all())

    @cached_property
    def distinct(self) -> int:
        """How many different numbers or words it has."""
        if self.is_numeric:
            return len(np.unique(self.present))
        if self.is_dates:
            return len(self.words.names)
        return sum(fold(word) not in BLANK for word in self.words.names)

    @property
    def is_flag(self) -> bool:
        """Whether it holds nothing but 0 and 1."""
        return self.is_numeric and bool(np.isin(self.present, (0, 1)).all())

    def steps(self, machine: Array) -> Array:
        """From each reading to the same machine's next."""
        order = np.argsort(machine, kind="stable")
        steps = np.diff(self.values[order])[np.diff(machine[order]) == 0]
        return steps[~np.isnan(steps)]

    def counts_rows(self, machine: Array) -> bool:
        """In the file's order or, with the rows shuffled, once they are sorted."""
        if not self.is_numeric or self.distinct < 20:
            return False
        steps, ordered = self.steps(machine), np.diff(np.sort(self.present))
        if len(steps) and (steps > 0).all() and np.isclose(steps, np.median(steps)).mean() > 0.9:
            return True
        return self.is_whole and bool((ordered > 0).mean() > 0.95 and (ordered == 1).mean() > 0.7)
