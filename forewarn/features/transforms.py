"""The transforms that every analysis shares, fitted once on the training rows."""

from dataclasses import dataclass, field

import numpy as np

from forewarn.core.arrays import Array
from forewarn.features.conditions import OperatingConditions
from forewarn.features.derived import Derived
from forewarn.features.lives import KnownLives
from forewarn.features.validity import Validity
from forewarn.sources.cells import Words
from forewarn.sources.schema import Schema


@dataclass(frozen=True)
class Transforms:
    """All that turns readings into a `Batch`. Each step uses only the present and the past."""

    schema: Schema
    validity: Validity
    derived: Derived
    levels: dict[str, list[str]] = field(default_factory=dict)  # by category, its training words
    conditions: OperatingConditions | None = None
    baseline: int = 1  # readings at the start of a life that later ones are compared with
    routine_gap: float = 0  # a pause up to this long, such as a weekend, is no outage
    lives: KnownLives = field(default_factory=KnownLives)

    @property
    def columns(self) -> list[str]:
        """The sensors, then the derived features."""
        return self.derived.columns

    def coded(self, categories: dict[str, Words], rows: Array) -> Array:
        """Rows × `levels`: each word's position among them; NaN where it is empty or unseen."""
        codes = [
            categories[name].take(rows).recoded(words).lookup(range(len(words)))
            for name, words in self.levels.items()
        ]
        return np.column_stack(codes) if codes else np.empty((len(rows), 0))
