"""The risk model's inputs: readings, derived features, history and categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.derived import Derived
from forewarn.models.feature import Feature, Kind


@dataclass(frozen=True)
class Features:
    derived: Derived
    levels: dict[str, list[str]]
    followed: list[int]  # the columns of `derived` that get history features
    window: int = 1
    smoothing: int = 1
    from_baseline: bool = False
    age: tuple[str, float] | None = None  # its unit's name and size

    @property
    def reach(self) -> int:
        return max(self.window, self.smoothing, 2)

    @cached_property
    def described(self) -> list[Feature]:
        followed = [self.derived.columns[at] for at in self.followed]
        described = [Feature(name, "raw", name) for name in self.derived.sensors]
        described += [Feature(name, "derived", name) for name in self.derived.formulas]
        for measure in ("level", "trend", "spread"):
            described += [Feature(f"{name} {measure}", "history", name) for name in followed]
        if self.from_baseline:
            described += [
                Feature(f"{name} change from baseline", "life", name) for name in followed
            ]
        if self.age:
            described.append(Feature(name := f"age [{self.age[0]}]", "life", name))
        return described + [
            Feature(name, "raw", name, tuple(words)) for name, words in self.levels.items()
        ]

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.described]

    def of_kinds(self, *kinds: Kind) -> Array:
        return np.array([feature.kind in kinds for feature in self.described])

    def transform(self, batch: Batch) -> Array:
        """Rows × `described`."""
        parts = [batch.values]
        if self.followed:
            recent = batch.window("risk", batch.corrected[:, self.followed], self.reach)
            level = recent.mean(self.smoothing)
            parts += [level, recent.trend(self.window), recent.spread(self.window)]
            if self.from_baseline:
                parts.append(level - batch.baseline[:, self.followed])
        if self.age:
            parts.append(batch.age[:, None] / self.age[1])
        return np.hstack([*parts, batch.categories])
