"""The risk model's inputs: readings, their history, and what the plant's other tables add."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from forewarn.analyses.risk import history
from forewarn.analyses.risk.history import Counter, Scale
from forewarn.analyses.risk.record_features import RecordFeatures
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.combinations import Combination, with_combinations
from forewarn.features.derived import Derived
from forewarn.models.feature import Feature, Kind

CORRECTED = " at usual conditions"  # ends the name of such a feature
_NOT_PLAIN = (" trend", " spread", " share")


@dataclass(frozen=True)
class Features:
    """Columns are positions in `derived.columns`.

    With `scales` the past is summed up in time; without, over windows of readings.
    """

    derived: Derived
    levels: dict[str, list[str]]
    followed: list[int]  # the columns whose level, trend and spread are inputs
    window: int = 1
    smoothing: int = 1
    from_baseline: bool = False
    age: tuple[str, float] | None = None  # its unit's name and size
    scales: list[Scale] = field(default_factory=list)
    counters: list[Counter] = field(default_factory=list)
    corrected: list[int] = field(default_factory=list)  # those that operating conditions move
    records: RecordFeatures | None = None
    combinations: list[Combination] = field(default_factory=list)

    @property
    def reach(self) -> int:
        """The readings that it takes for the history to say something."""
        return max(self.window, self.smoothing, 2)

    @cached_property
    def described(self) -> list[Feature]:
        """The columns of `transform`."""
        columns = self.derived.columns
        followed = [columns[at] for at in self.followed]
        described = [Feature(name, "raw", name) for name in self.derived.sensors]
        described += [Feature(name, "derived", name) for name in self.derived.formulas]
        described += history.describe_levels(followed, self.scales)
        if self.from_baseline:
            described += [
                Feature(f"{name} change from baseline", "life", name) for name in followed
            ]
        if self.age:
            described.append(Feature(name := f"age [{self.age[0]}]", "life", name))
        described += [
            Feature(name, "raw", name, tuple(words)) for name, words in self.levels.items()
        ]
        counters = [columns[counter.column] for counter in self.counters]
        described += history.describe_increments(counters, self.scales)
        described += [
            Feature(columns[at] + CORRECTED, "derived", columns[at]) for at in self.corrected
        ]
        described += self.records.described if self.records else []
        names = [combination.name(columns) for combination in self.combinations]
        return described + [Feature(name, "combination", name) for name in names]

    @property
    def names(self) -> list[str]:
        """Of `described`."""
        return [feature.name for feature in self.described]

    @cached_property
    def sources(self) -> dict[str, Array]:
        """For each reading or other input, the positions of the features that describe it."""
        positions = defaultdict(list)
        for at, feature in enumerate(self.described):
            positions[feature.source].append(at)
        return {source: np.array(found) for source, found in positions.items()}

    @property
    def without_sensors(self) -> Array:
        """Which of `described` a calendar and a machine list would give: ages and attributes."""
        of_events = self.records.event_columns if self.records else 0
        is_record = self.of_kinds("record")
        is_age = self.of_kinds("life") & np.array([f.name == f.source for f in self.described])
        return is_age | (is_record & (is_record.cumsum() > of_events))

    @property
    def plain(self) -> Array:
        """Which of `described` someone might put a limit on: a reading, its level or its rise."""
        return np.array(
            [
                feature.kind in ("raw", "derived", "history")
                and not feature.levels
                and not feature.name.removeprefix(feature.source).startswith(_NOT_PLAIN)
                for feature in self.described
            ]
        )

    def of_kinds(self, *kinds: Kind) -> Array:
        """Which of `described` are of one of these kinds."""
        return np.array([feature.kind in kinds for feature in self.described])

    def filling(self, batch: Batch) -> Array:
        """The rows whose record began in mid-life, too lately for the slowest trend to show."""
        needed = self.scales[-1].length / 2 if self.scales and self.followed else 0
        return batch.resumed & (batch.watched < needed)

    def transform(self, batch: Batch) -> Array:
        """Rows × `described`."""
        parts = [batch.values]
        if self.followed:
            level, *others = self._levels(batch)
            parts += [level, *others]
            if self.from_baseline:
                parts.append(level - batch.baseline[:, self.followed])
        if self.age:
            parts.append(batch.age / self.age[1])
        parts.append(batch.categories)
        if self.counters:
            parts += history.increments(batch, self.counters, self.scales)
        if self.corrected:
            parts.append(batch.corrected[:, self.corrected])
        if self.records and batch.records:
            parts += self.records.transform(batch.records, batch.machine, batch.time)
        return with_combinations(np.column_stack(parts), self.combinations)

    def _levels(self, batch: Batch) -> list[Array]:
        if self.scales:
            return history.levels(batch, self.followed, self.scales)
        recent = batch.window("risk", batch.corrected[:, self.followed], self.reach)
        return [recent.mean(self.smoothing), recent.trend(self.window), recent.spread(self.window)]
