"""Rows as the production scorer judged them, and the rates that follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from forewarn.analyses.health.bands import Bands
from forewarn.analyses.health.monitor import HealthMonitor
from forewarn.analyses.health.plain import PlainMonitors
from forewarn.analyses.health.results import Tallies
from forewarn.analyses.prepared import PreparedData
from forewarn.core.arrays import Array, ratio
from forewarn.dataset.dataset import EVENT, LIFE, TIME, UNIT, Dataset
from forewarn.dataset.split import resampling_groups

BAND, HELD_OUT = "fw:band", "fw:held_out"
METRICS = ["detection_rate", "false_alarm_rate", "f1"]

_MOST_GROUPS = 500
_RESAMPLES = 1_000


@dataclass(frozen=True)
class Trial:
    """Both tables have the same rows, in order of machine and time."""

    rows: pd.DataFrame  # the ingested columns but the sensors, and BAND and HELD_OUT
    scores: pd.DataFrame
    monitor: HealthMonitor
    bands: Bands

    @classmethod
    def run(
        cls,
        data: PreparedData,
        monitor: HealthMonitor,
        plain: PlainMonitors | None,
        bands: Bands,
        every_row: bool,
    ) -> Self:
        """Scores the held-out rows, or `every_row` in service."""
        parts = list(data.map(_scored, (monitor, plain, bands, every_row), "partitions scored"))
        rows, scores = (pd.concat(tables) for tables in zip(*parts, strict=True))
        return cls(rows, scores, monitor, bands)

    @property
    def health(self) -> Array:
        """NaN where a row is not judged."""
        return self.scores["health"].to_numpy()

    @cached_property
    def on(self) -> Array:
        """Where the alarm is on."""
        return self.scores["health_alarm"].to_numpy() == 1

    @cached_property
    def judged(self) -> Array:
        """Where there is a score."""
        return ~np.isnan(self.health)

    @cached_property
    def healthy(self) -> Array:
        """The held-out healthy rows; without labels, all held-out rows if none is in that band."""
        rows = self.judged & self.rows[HELD_OUT].to_numpy()
        known = rows & (self.rows[BAND].to_numpy() == self.bands.healthy)
        return known if known.any() or self.bands.labelled else rows

    @cached_property
    def failing(self) -> Array:
        """The monitor learns from none of these, held out or not."""
        return self.judged & (self.rows[BAND].to_numpy() == 0) & self.bands.labelled

    def sustained(self, column: str) -> Array:
        """The score at which the alarm policy would come on; -inf where it never would."""
        scores = self.scores[column].to_numpy()
        found = self.monitor.policy.sustained_by_life(scores, self.rows[LIFE].to_numpy())
        return np.where(np.isnan(found), -np.inf, found)

    def rates(self, on: Array) -> dict[str, float]:
        """The METRICS of an alarm that is on at these rows."""
        counts = self._marks(on).sum(axis=0)
        return dict(zip(METRICS, map(float, rates_from(counts)), strict=True))

    def tallies(self, dataset: Dataset) -> Tallies:
        """For intervals and reviews."""
        group = resampling_groups(self.rows, dataset)
        group = np.arange(len(self.rows)) if group is None else group
        group = np.unique(group, return_inverse=True)[1] % _MOST_GROUPS
        counts = pd.DataFrame(self._marks(self.on)).groupby(group).sum().to_numpy()
        keys = self.rows[[UNIT, TIME, BAND, HELD_OUT]]
        digest = pd.util.hash_pandas_object(keys, index=False).to_numpy().sum()
        if dataset.horizon:
            failures = self.rows[EVENT][self.failing].nunique()
        elif dataset.schema.series:
            failures = (np.diff(self.failing.astype(int), prepend=0) > 0).sum()
        else:
            failures = self.failing.sum()
        return Tallies(f"{digest:016x}", counts, int(failures))

    def _marks(self, on: Array) -> Array:
        return np.column_stack([self.healthy, self.healthy & on, self.failing, self.failing & on])


def rates_from(counts: Array) -> Array:
    """The METRICS along the first axis, from counts along the last axis as in `Tallies`."""
    healthy, false, failing, found = np.moveaxis(counts, -1, 0)
    f1 = np.where(failing > 0, ratio(2 * found, failing + found + false), np.nan)
    return np.array([ratio(found, failing), ratio(false, healthy), f1])


def resampled_rates(tallies: Tallies) -> Array:
    """METRICS × (the rate, then its bootstrap resamples). Equal groups get equal draws."""
    groups = max(len(tallies.counts), 1)
    draws = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES)
    weights = np.vstack([np.ones(groups), draws])[:, : len(tallies.counts)]
    return rates_from(weights @ tallies.counts)


def _scored(
    data: PreparedData,
    table: pd.DataFrame,
    shared: tuple[HealthMonitor, PlainMonitors | None, Bands, bool],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    monitor, plain, bands, every_row = shared
    held_out = data.rows_on("test", table)
    wanted = data.rows_on("all", table) if every_row else held_out
    rows = table.drop(columns=data.dataset.schema.sensors)
    rows = rows.assign(**{BAND: bands.of_rows(table), HELD_OUT: held_out})[wanted]
    return rows, data.scored(table, [monitor, plain] if plain else [monitor], wanted, reasons=True)
