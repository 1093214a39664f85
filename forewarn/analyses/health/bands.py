"""Which rows count as healthy, and how near the others are to failure."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from forewarn.analyses.health import params
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import ACTIVE, EVENT, LABEL, LEFT, LIFE, Dataset

_LEAST_HEALTHY_SHARE = 0.05


@dataclass(frozen=True)
class Bands:
    names: list[str]  # from the nearest to failure to the healthiest
    of_row: Array  # -1 where it is not known
    healthy: Array
    failing: Array
    meaning: str  # of "healthy", for the report

    @classmethod
    def of(
        cls, table: pd.DataFrame, dataset: Dataset, train: Array, settings: params.Health
    ) -> Self:
        if dataset.horizon:
            return cls._by_life_left(table, dataset, train, settings)
        if dataset.labelled:
            band = np.nan_to_num(1 - table[LABEL].to_numpy(), nan=-1).astype(int)
            return cls(["failure", "healthy"], band, band == 1, band == 0, "rows labelled healthy")
        active = table[ACTIVE].to_numpy()
        none = np.zeros(len(table), bool)
        if not dataset.schema.series:
            return cls(["all rows"], np.where(active, 0, -1), active, none, "all rows")
        place = table[LIFE][active].groupby(table[LIFE]).rank(method="first", pct=True)
        early = (place.reindex(table.index) <= settings.first_period).to_numpy()
        meaning = f"the first {settings.first_period:.0%} of each machine's readings"
        return cls(["later", "first period"], np.where(active, early, -1), early, none, meaning)

    @classmethod
    def _by_life_left(
        cls, table: pd.DataFrame, dataset: Dataset, train: Array, settings: params.Health
    ) -> Self:
        clock, left = dataset.schema.clock, table[LEFT].where(table[ACTIVE]).to_numpy()
        if settings.bands:
            edges = np.array([clock.span(edge, "health.bands") for edge in settings.bands])
            if (np.diff(edges) <= 0).any():
                raise ForewarnError("health.bands must rise. Put the shortest first.")
        else:
            edges = np.array([1.0, 2, 4]) * (dataset.horizon or 0)
            while (
                edges[2] > 1.1 * edges[0] and (left[train] > edges[2]).mean() < _LEAST_HEALTHY_SHARE
            ):
                edges = (edges + edges[0]) / 2  # lives are short beside the horizon
        band = np.searchsorted(edges, left)
        # A life that the record cuts short may have had any time left.
        band[np.isnan(left) | ((table[EVENT].to_numpy() < 0) & (band < 3))] = -1
        meaning = f"readings more than {clock.say(edges[2])} from a failure"
        return cls(["urgent", "short", "medium", "long"], band, band == 3, band == 0, meaning)
