"""Which rows count as healthy, and how near the others are to failure."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from forewarn.analyses.health.params import Health
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import ACTIVE, EVENT, LABEL, LEFT, LIFE, Dataset

_HORIZONS = np.array([1.0, 2, 4])  # where the urgent, short and medium bands end
_LEAST_HEALTHY_SHARE = 0.05


@dataclass(frozen=True)
class Bands:
    """The bands run from the nearest to failure to the healthy one."""

    names: list[str]
    meaning: str  # of "healthy", for the report
    labelled: bool = False
    edges: list[float] | None = None  # of life left, in the clock's units
    first_period: float | None = None  # the share of each unlabelled life that alone is healthy

    @classmethod
    def from_training_rows(cls, train: pd.DataFrame, dataset: Dataset, settings: Health) -> Self:
        """By life left if there is a horizon, else by the label, else by the place in a life."""
        if dataset.horizon:
            edges = _edges(train[LEFT].to_numpy(), dataset, settings)
            meaning = f"readings more than {dataset.schema.clock.say(edges[-1])} from a failure"
            return cls(["urgent", "short", "medium", "long"], meaning, True, edges)
        if train[LABEL].notna().any():
            return cls(["failure", "healthy"], "rows labelled healthy", True)
        if dataset.schema.series and (share := settings.first_period):
            meaning = f"the first {share:.0%} of each machine's readings"
            return cls(["later", "first period"], meaning, first_period=share)
        return cls(["all rows"], "all readings" if dataset.schema.series else "all rows")

    @property
    def healthy(self) -> int:
        """The healthy band's number."""
        return len(self.names) - 1

    def of_rows(self, table: pd.DataFrame) -> Array:
        """Each row's band, for whole machines; -1 where it is not known."""
        if self.edges:
            left = table[LEFT].to_numpy()
            band = np.searchsorted(self.edges, left)
            # A life that the record cuts short may have had any time left.
            band[np.isnan(left) | ((table[EVENT].to_numpy() < 0) & (band < self.healthy))] = -1
        elif self.labelled:
            band = np.nan_to_num(1 - table[LABEL].to_numpy(), nan=-1).astype(int)
        elif self.first_period:
            band = (share_of_life(table, table[ACTIVE].to_numpy()) <= self.first_period).astype(int)
        else:
            band = np.zeros(len(table), int)
        return np.where(table[ACTIVE], band, -1)


def share_of_life(table: pd.DataFrame, counted: Array) -> Array:
    """How far each counted row is through its life's counted rows, up to 1; NaN for the others."""
    life, share = table[LIFE][counted], np.full(len(table), np.nan)
    share[counted] = life.groupby(life).rank(method="first", pct=True)
    return share


def _edges(left: Array, dataset: Dataset, settings: Health) -> list[float]:
    if settings.bands:
        edges = np.array(
            [dataset.schema.clock.span(edge, "health.bands") for edge in settings.bands]
        )
        if (np.diff(edges) <= 0).any():
            raise ForewarnError("health.bands must rise. Put the shortest first.")
        return list(map(float, edges))
    edges = _HORIZONS * (dataset.horizon or 0)
    while edges[-1] > 1.1 * edges[0] and (left > edges[-1]).mean() < _LEAST_HEALTHY_SHARE:
        edges = (edges + edges[0]) / 2  # lives are short beside the horizon
    return list(map(float, edges))
