"""Process states: k-means centres over a window's slope and median."""

from dataclasses import dataclass, field

import numpy as np

from forewarn.analyses.forecast.windows import line_through
from forewarn.core.arrays import Array


def slope_and_median(windows: Array) -> Array:
    """Rows × 2, from rows × steps."""
    return np.column_stack([line_through(windows)[0], np.median(windows, axis=1)])


@dataclass(frozen=True)
class States:
    """With no centres, every window is in state 0."""

    floor: float = np.inf
    scale: Array = field(default_factory=lambda: np.ones(2))
    centres: Array = field(default_factory=lambda: np.empty((0, 2)))  # in original units

    def assign(self, described: Array) -> Array:
        """Each window's state, from 1; 0 for one that is not rising above the floor."""
        if not len(self.centres):
            return np.zeros(len(described), int)
        apart = (((described[:, None] - self.centres) / self.scale) ** 2).sum(axis=2)
        rising = (described[:, 0] > 0) & (described[:, 1] > self.floor)
        return np.where(rising, 1 + apart.argmin(axis=1), 0)
