"""Typed rows on disk, from which the rows of any machines can be fetched without the others.

Each of the user's files is parsed once, into an Arrow file of pieces that are sorted by machine.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from forewarn.core import limits
from forewarn.core.arrays import Array
from forewarn.core.files import atomic
from forewarn.dataset.dataset import TIME, UNIT
from forewarn.dataset.readable import Unreadable
from forewarn.sources.cells import plain
from forewarn.sources.names import fold

ORDER = "fw:order"  # sorts a machine's rows: the time, data.order, or the row's number
_SAMPLED_KEYS = 1_000  # rows between those whose ORDER is noted


@dataclass
class Notes:
    """What was met while reading, besides the rows."""

    units: dict[str, str] = field(default_factory=dict)  # by sensor, that of the stored values
    decimal: str | None = None
    is_long: bool = False  # the rows are a historian's entries, not yet on a grid
    statuses: dict[str, Counter[str]] = field(default_factory=dict)
    set_aside: Counter[str] = field(default_factory=Counter)
    unreadable: Unreadable = field(default_factory=Unreadable)
    remarks: list[str] = field(default_factory=list)
    cut_short: bool = False  # reading stopped at the size of a sample


@dataclass(frozen=True)
class Parsed:
    """What one Arrow file holds. Columns of words are stored as positions in `words`."""

    name: str  # of the Arrow file, in the folder of parsed files
    notes: Notes
    words: dict[str, list[str]]  # by column; UNIT has the machines
    counts: dict[str, Array]  # by column of words: the empty rows, then the rows of each word
    spans: Array  # machines × (first time, last time)
    pieces: Array  # pieces × (first machine, last machine, lowest ORDER, highest ORDER)
    sampled_keys: Array
    step: float  # a typical time between one machine's rows

    @property
    def rows(self) -> int:
        """How many there are."""
        return int(self.counts[UNIT].sum())

    def fetch(
        self,
        folder: Path,
        machines: Array,
        keys: tuple[float, float],
        without: Sequence[str] = (),
    ) -> Iterator[pa.RecordBatch]:
        """The rows of these machines (sorted codes) with keys[0] <= ORDER < keys[1]."""
        first, last, lowest, highest = self.pieces.T
        has_machine = np.searchsorted(machines, first) < np.searchsorted(machines, last, "right")
        with pa.memory_map(str(folder / self.name)) as mapped:
            file = pa.ipc.open_file(mapped)
            for number in np.flatnonzero(has_machine & (highest >= keys[0]) & (lowest < keys[1])):
                piece = file.get_batch(number).drop_columns(list(without))
                codes = piece[UNIT].to_numpy()
                starts, ends = (
                    np.searchsorted(codes, machines, side) for side in ("left", "right")
                )
                sizes = ends - starts
                rows = np.arange(sizes.sum()) + np.repeat(starts - sizes.cumsum() + sizes, sizes)
                key = piece[ORDER].to_numpy()[rows]
                yield piece.take(rows[(key >= keys[0]) & (key < keys[1])])


class _Vocabulary:
    """The words of one column in the order in which they are met, in their first spelling."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.counts = np.zeros(1, np.int64)
        self._codes: dict[str, int] = {}

    def encode(self, column: pd.Series) -> Array:
        used = column.cat.remove_unused_categories().cat
        for name in used.categories:
            if self._codes.setdefault(fold(name), len(self.names)) == len(self.names):
                self.names.append(name)
        known = [*(self._codes[fold(name)] for name in used.categories), -1]
        codes = np.array(known, np.int32)[used.codes.to_numpy()]
        counts = np.bincount(codes + 1, minlength=len(self.names) + 1)
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        return codes


def store(frames: Iterable[pd.DataFrame], notes: Notes, path: Path) -> Parsed:
    """Writes typed rows that all have a machine. They have the columns UNIT, TIME and ORDER."""
    vocabularies = {UNIT: _Vocabulary()}
    spans, pieces, keys, steps = np.empty((0, 2)), [], [np.empty(0)], []
    with atomic(path) as partial, pa.OSFile(str(partial), "wb") as sink:
        writer = None
        for frame in filter(len, frames):
            for name in frame.select_dtypes("category"):
                frame[name] = vocabularies.setdefault(name, _Vocabulary()).encode(frame[name])
            machines = len(vocabularies[UNIT].names)
            limits.require_within(machines, limits.MACHINES, "machines", "Check data.unit.")
            piece = _by_machine(frame)
            writer = writer or pa.ipc.new_file(sink, piece.schema)
            writer.write_batch(piece)
            machine, time, key = (piece[name].to_numpy() for name in (UNIT, TIME, ORDER))
            spans = np.vstack([spans, np.full((machines - len(spans), 2), np.nan)])
            starts = np.flatnonzero(np.diff(machine, prepend=-1))
            for side, extreme in enumerate((np.fmin, np.fmax)):
                seen = spans[machine[starts], side]
                spans[machine[starts], side] = extreme(seen, extreme.reduceat(time, starts))
            pieces.append([machine[0], machine[-1], key.min(), key.max()])
            keys.append(key[::_SAMPLED_KEYS].copy())
            if len(moves := np.abs(np.diff(time))[(np.diff(machine) == 0) & (np.diff(time) != 0)]):
                steps.append(np.median(moves))
        if writer:
            writer.close()
    return Parsed(
        path.name,
        notes,
        {name: vocabulary.names for name, vocabulary in vocabularies.items()},
        {name: vocabulary.counts for name, vocabulary in vocabularies.items()},
        spans,
        np.array(pieces, float).reshape(-1, 4),
        np.concatenate(keys),
        float(np.median(steps)) if steps else np.nan,
    )


def _by_machine(frame: pd.DataFrame) -> pa.RecordBatch:
    """Each machine's rows together, in their order. A missing number stays NaN, and is not null."""
    columns = {
        name: plain(pa.array(column.to_numpy() if column.dtype.kind in "fi" else column))
        for name, column in frame.items()
    }
    piece, machine = pa.record_batch(columns), frame[UNIT].to_numpy()
    return (
        piece if (np.diff(machine) >= 0).all() else piece.take(np.argsort(machine, kind="stable"))
    )
