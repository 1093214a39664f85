"""New readings of many machines, with the shared transforms applied: what every model is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forewarn.core.arrays import Array, ratio
from forewarn.dataset.records import Records
from forewarn.features.branches import Branch, Life
from forewarn.features.flags import Flag
from forewarn.features.memory import Memory, Remembered, Scope, Segment, memory_key
from forewarn.features.transforms import Transforms
from forewarn.features.windows import Window
from forewarn.sources.cells import Words
from forewarn.sources.schema import Readings

PATIENCE = 3  # baselines' lengths for which a sensor that is missing at first is waited for
_TOTALS, _COUNTS = "baseline totals", "baseline counts"


def stored_baseline(totals: Array, counts: Array) -> Remembered:
    """The memory of a life whose baseline has these sums and numbers of readings, by sensor."""
    return {
        memory_key(_TOTALS, Scope.LIFE): totals[None],
        memory_key(_COUNTS, Scope.LIFE): counts[None],
    }


@dataclass(frozen=True)
class Stretch:
    """Consecutive readings of one machine, and its state before them."""

    machine: str
    rows: Array
    times: Array
    life: Life
    branch: Branch
    segment: Segment


class Batch:
    """Rows in service, in order of machine and time. Every array has one row for each.

    The past is reached through `window`, `accumulate` and `exponential_mean`, under a name that
    the caller must ask for once in every batch. What rests on the past is computed on first use,
    so a model must use it in every batch or in none.
    """

    def __init__(
        self,
        transforms: Transforms,
        readings: Readings,
        rows: Array,
        stretches: list[Stretch],
        records: Records | None = None,
    ) -> None:
        """Without stretches the rows are snapshots."""
        self.transforms, self._readings, self._stretches = transforms, readings, stretches
        self._taken = rows
        self.rows = rows  # where each stands among the readings that were given
        self.records = records  # the plant's other tables, for as-of joins
        self.memory = Memory([stretch.segment for stretch in stretches], len(rows))
        self._sizes = np.array([len(stretch.rows) for stretch in stretches], np.intp)
        self.raw = readings.values[rows]  # rows × sensors, as they were read
        self.sensors, self.stuck = transforms.validity.screen(self.raw, self.memory)

    def __len__(self) -> int:
        return len(self.rows)

    def window(self, name: str, values: Array, rows: int, scope: Scope = Scope.RUN) -> Window:
        """As `Memory.window`."""
        return self.memory.window(name, values, rows, scope)

    def accumulate(
        self, name: str, values: Array, decay: Array | float = 1.0, scope: Scope = Scope.RUN
    ) -> Array:
        """As `Memory.accumulate`."""
        return self.memory.accumulate(name, values, decay, scope)

    def exponential_mean(
        self,
        name: str,
        values: Array,
        time_constant: Array | float,
        in_time: bool = False,
        scope: Scope = Scope.RUN,
    ) -> Array:
        """Of the readings so far, NaN before the first. The time constant may differ by column.

        It is in readings or, with `in_time`, in the clock's units.
        """
        elapsed = self.elapsed[:, None] if in_time else 1.0
        return self.memory.exponential_mean(name, values, np.exp(-elapsed / time_constant), scope)

    @cached_property
    def values(self) -> Array:
        """Rows × `transforms.columns`: the valid readings, then the derived features."""
        return self.transforms.derived.extend(self.sensors)

    @cached_property
    def corrected(self) -> Array:
        """As `values`, but as they would read at typical operating conditions."""
        if (conditions := self.transforms.conditions) is None:
            return self.values
        return self.transforms.derived.extend(conditions.correct(self.sensors, self.categories))

    @cached_property
    def categories(self) -> Array:
        """Rows × `transforms.levels`: each word's position; NaN where it is empty or unseen."""
        return self.transforms.coded(self._readings.categories, self._taken)

    @cached_property
    def machine(self) -> Words:
        """Each row's machine, under the name by which the model knows it."""
        if not self._stretches:
            return self._readings.unit.take(self._taken)
        codes: dict[str, int] = {}
        by_row = self._by_row(lambda stretch: codes.setdefault(stretch.machine, len(codes)), 0)
        return Words(by_row, list(codes))

    @cached_property
    def time(self) -> Array:
        """In the clock's units."""
        if not self._stretches:
            return self._readings.time[self._taken]
        return np.concatenate([stretch.times for stretch in self._stretches])

    @cached_property
    def elapsed(self) -> Array:
        """The time since the machine's previous reading in service; one step for its first."""
        earlier = self.window("time", self.time[:, None], 1, Scope.MACHINE).lag(1)[:, 0]
        return np.nan_to_num(self.time - earlier, nan=self.transforms.schema.clock.step)

    @cached_property
    def age(self) -> Array:
        """The time since the machine was new or repaired; NaN where that is not known."""
        return self.time - self._by_row(lambda stretch: stretch.life.born, np.nan)

    @cached_property
    def observed(self) -> Array:
        """The time since the life's first reading, which its age is at least."""
        return self.time - self._by_row(lambda stretch: stretch.life.first_seen, np.nan)

    @cached_property
    def watched(self) -> Array:
        """How much of its life has been given: less than `observed` if these are a slice of it."""
        return self.time - self._by_row(lambda stretch: stretch.branch.watched_since, np.nan)

    @cached_property
    def position(self) -> Array:
        """How many readings came before it since the last repair or outage."""
        return self._counted_from(lambda stretch: stretch.branch.position)

    @cached_property
    def resumed(self) -> Array:
        """Whether its run began in mid-life, so that the readings before that are lacking."""
        return self._by_row(lambda stretch: stretch.branch.resumed, False)

    @cached_property
    def after_outage(self) -> Array:
        """Whether its run began with an outage."""
        return self._by_row(lambda stretch: stretch.branch.after_outage, False)

    @cached_property
    def has_baseline(self) -> Array:
        """Whether the first readings of its life, or of its record in training, were seen."""
        return self._by_row(lambda stretch: stretch.life.has_baseline, False)

    @cached_property
    def life_position(self) -> Array:
        """Its place in its life, which is exact only within the baseline."""
        return self._counted_from(lambda stretch: stretch.life.readings)

    @property
    def in_baseline(self) -> Array:
        """Whether the baseline is still being taken."""
        return self.has_baseline & (self.life_position < self.transforms.baseline)

    @cached_property
    def _baseline_steps(self) -> tuple[Array, Array, Array]:
        """The sums and counts at the few rows where they may change, and each row's place there."""
        length, sensors = self.transforms.baseline, self.raw.shape[1]
        if not self._stretches:
            return np.zeros((1, sensors)), np.zeros((1, sensors)), np.zeros(len(self), int)
        early = self.life_position < PATIENCE * length
        chosen = early.copy()
        chosen[self._sizes.cumsum() - self._sizes] = True
        readings, memory = self.corrected[chosen, :sensors], self.memory.of_rows(chosen)
        usable = ~np.isnan(readings) & early[chosen, None]
        counts = memory.accumulate(_COUNTS, usable, scope=Scope.LIFE)
        taken = np.where(usable & (counts <= length), readings, 0)
        totals = memory.accumulate(_TOTALS, taken, scope=Scope.LIFE)
        return totals, np.minimum(counts, length), chosen.cumsum() - 1

    @property
    def baseline_sums(self) -> tuple[Array, Array]:
        """Rows × sensors: the sums of the life's first corrected readings, and their numbers."""
        totals, counts, place = self._baseline_steps
        return totals[place], counts[place]

    @cached_property
    def baseline(self) -> Array:
        """As `corrected`, but the mean of the life's first readings; NaN where there is none."""
        totals, counts, place = self._baseline_steps
        return self.transforms.derived.extend(ratio(totals, counts))[place]

    @cached_property
    def lacks_baseline(self) -> Array:
        """Whether it has a reading of a sensor for which there is no baseline."""
        _, counts, place = self._baseline_steps
        lacks = np.zeros(len(self), bool)
        rows = np.flatnonzero((counts == 0).sum(axis=1)[place])
        lacks[rows] = ((counts[place[rows]] == 0) & ~np.isnan(self.sensors[rows])).any(axis=1)
        return lacks

    @property
    def flags(self) -> Array:
        """What the transforms have to say of each row."""
        flags = np.zeros(len(self), np.int32)
        if self.stuck.any():
            flags[self.stuck.any(axis=1)] |= Flag.STUCK
        if (missing := np.isnan(self.sensors)).any():
            flags[(missing & ~self.stuck).any(axis=1)] |= Flag.MISSING_READING
        for name, codes in zip(self.transforms.levels, self.categories.T, strict=True):
            empty = self._readings.categories[name].codes[self._taken] < 0
            flags[empty] |= Flag.MISSING_READING
            flags[np.isnan(codes) & ~empty] |= Flag.UNSEEN_CATEGORY
        if conditions := self.transforms.conditions:
            flags[conditions.unseen(self.sensors, self.categories)] |= Flag.UNSEEN_CONDITION
        return flags

    def _by_row(self, of_stretch: Callable[[Stretch], Any], of_snapshot: Any) -> Array:
        if not self._stretches:
            return np.full(len(self), of_snapshot)
        return np.array(list(map(of_stretch, self._stretches))).repeat(self._sizes)

    def _counted_from(self, of_stretch: Callable[[Stretch], int]) -> Array:
        if not self._stretches:
            return np.zeros(len(self), int)
        starts = (self._sizes.cumsum() - self._sizes).repeat(self._sizes)
        return self._by_row(of_stretch, 0) + np.arange(len(self)) - starts
