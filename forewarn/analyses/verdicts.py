"""What `forewarn review` says of an analysis in two revisions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from forewarn.core.arrays import Array

LEVEL = 0.99  # several metrics are looked at, and a false verdict on any of them is one too many


@dataclass(frozen=True)
class Difference:
    """One metric before and after, with an interval for the change."""

    metric: str
    base: float
    rev: float
    low: float
    high: float
    higher_is_better: bool
    margin: float  # allows for the luck of the fit, which resampling cannot see
    decisive: bool = True  # a worse one fails the review; not so for one side of a trade-off
    digits: str = ".3f"

    @classmethod
    def from_resamples(
        cls,
        metric: str,
        base: Array,
        rev: Array,
        higher_is_better: bool,
        margin: float,
        decisive: bool = True,
        digits: str = ".3f",
    ) -> Self:
        """Each side's array holds its value, followed by its resamples."""
        low, high = np.nanquantile((rev - base)[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        figures = float(base[0]), float(rev[0]), float(low), float(high)
        return cls(metric, *figures, higher_is_better, margin, decisive, digits)

    @property
    def verdict(self) -> Literal["better", "worse", "within noise"]:
        """Better or worse only if the whole interval clears the margin."""
        if not (self.low > self.margin or self.high < -self.margin):
            return "within noise"
        return "better" if (self.low > 0) == self.higher_is_better else "worse"


@dataclass(frozen=True)
class Verdicts:
    """The differences, and a sentence on what they rest on."""

    differences: list[Difference]
    basis: str
    unjudged: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)


def listed_metrics(before: Mapping[str, float], after: Mapping[str, float]) -> Verdicts:
    """Both sides' figures, for an analysis that cannot tell a change from noise."""
    figures = {name: (before.get(name), after.get(name)) for name in {**before, **after}}
    return Verdicts([], "These figures get no verdict.", figures)
