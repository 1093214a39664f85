"""The risk model's inputs: readings, derived features, history and categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from forewarn.core.arrays import Array
from forewarn.features.derived import Derived
from forewarn.features.tracker import Stretch
from forewarn.features.windows import window_mean, window_spread, window_trend
from forewarn.sources.cells import Words

# "life" features need the machine's early life to have been seen.
Kind = Literal["raw", "derived", "history", "life"]


class Feature(NamedTuple):
    name: str
    kind: Kind
    source: str  # the reading that it describes
    levels: tuple[str, ...] | None = None  # for a category, whose values are positions in it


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

    def coded(self, categories: dict[str, Words]) -> list[Array]:
        """Each category's position among its training levels; NaN where it is empty or unseen."""
        return [
            categories[name].recoded(words).lookup(range(len(words)))
            for name, words in self.levels.items()
        ]

    def of(self, stretch: Stretch, coded: list[Array]) -> Array:
        """A row for each new reading. `coded` covers the batch that the stretch came from."""
        values, new = self.derived.extend(stretch.values), slice(stretch.past, None)
        parts = [values[new]]
        if self.followed:
            followed = values[:, self.followed]
            level = window_mean(followed, self.smoothing)[new]
            parts += [
                level,
                window_trend(followed, self.window)[new],
                window_spread(followed, self.window)[new],
            ]
            if self.from_baseline:
                parts.append(level - self.derived.extend(stretch.baseline)[:, self.followed])
        if self.age:
            parts.append(stretch.age[:, None] / self.age[1])
        return np.hstack([*parts, *(codes[stretch.rows, None] for codes in coded)])
