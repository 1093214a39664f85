"""Maintenance policies that need no sensors: run to failure, or replace by age or by the calendar.

Each is priced as a long-run cost per unit of running time (the renewal-reward theorem), from a
life table. A life that is still running, or was first seen at some age, counts for the ages at
which it was watched.
"""

from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np

from forewarn.core.arrays import Array, ratio

AGE_BANDS = 60
_USUAL_REPAIR_SHARE = 0.2  # of a breakdown's cost

PolicyName = Literal["run to failure", "replace at a fixed interval", "replace at a fixed age"]


class CostParams(Protocol):
    """The params that give the costs."""

    cost_missed: float
    cost_false_alarm: float
    cost_repair: float | None


@dataclass(frozen=True)
class Costs:
    """What a breakdown, an inspection that finds nothing, and a planned repair each cost."""

    missed: float
    false_alarm: float
    repair: float

    @classmethod
    def from_params(cls, threshold: CostParams) -> Self:
        """The costs in the `threshold` section."""
        repair = threshold.cost_repair
        if repair is None:
            repair = _USUAL_REPAIR_SHARE * threshold.cost_missed
        return cls(threshold.cost_missed, threshold.cost_false_alarm, repair)

    def total(self, caught: Array | int, missed: Array | int, false_alarms: Array | int) -> Array:
        """The cost of an alarm's record. A caught failure still needs its repair."""
        return np.asarray(
            caught * self.repair + missed * self.missed + false_alarms * self.false_alarm, float
        )


@dataclass(frozen=True)
class LifeTable:
    """Failures and running time by band of age: (..., AGE_BANDS), leading axes being free."""

    band: float  # the width of each band, in the clock's units
    failures: Array
    exposure: Array

    @classmethod
    def by_life(
        cls, end_age: Array, failed: Array, first_age: Array | float = 0, band: float | None = None
    ) -> Self:
        """A row for each life, watched from `first_age` to `end_age`. The last band is open."""
        band = band or float(np.max(end_age, initial=0)) / AGE_BANDS or 1.0
        lower = band * np.arange(AGE_BANDS)
        upper = np.append(lower[1:], np.inf)
        first, end = np.reshape(first_age, (-1, 1)), np.reshape(end_age, (-1, 1))
        exposure = (np.minimum(end, upper) - np.maximum(first, lower)).clip(0)
        failures = (end > lower) & (end <= upper) & np.reshape(failed, (-1, 1)).astype(bool)
        return cls(band, failures.astype(float), exposure)

    def pooled(self, weights: Array | None = None) -> Self:
        """The lives added up; with `weights` (draws, lives), once for each draw."""
        weights = np.ones(len(self.failures)) if weights is None else weights
        return type(self)(self.band, weights @ self.failures, weights @ self.exposure)

    def survival(self) -> tuple[Array, Array]:
        """For a new machine: its chance to outlive each band, and its mean running time by then."""
        overall = ratio(self.failures.sum(axis=-1), self.exposure.sum(axis=-1), 0)[..., None]
        # An age that nobody watched is not a safe one, so it gets the overall rate.
        hazard = np.where(self.exposure > 0, ratio(self.failures, self.exposure, 0), overall)
        hazard = hazard * self.band
        alive = np.exp(-hazard.cumsum(axis=-1))
        entering = np.concatenate([np.ones_like(alive[..., :1]), alive[..., :-1]], axis=-1)
        time_in_band = self.band * entering * ratio(-np.expm1(-hazard), hazard, 1)
        return alive, time_in_band.cumsum(axis=-1)


@dataclass(frozen=True)
class Replacement:
    """One policy. `every` is its age or interval in the clock's units."""

    name: PolicyName
    every: float | None = None

    def cost_rate(self, table: LifeTable, costs: Costs) -> Array:
        """Cost per unit of running time on a pooled table, with the table's leading axes."""
        if self.every is None:
            failures, exposure = table.failures.sum(axis=-1), table.exposure.sum(axis=-1)
            return costs.missed * ratio(failures, exposure, 0)
        at = int(np.clip(round(self.every / table.band), 1, AGE_BANDS)) - 1
        return _COST_RATES[self.name](table, costs)[..., at]


def _rates_by_age(table: LifeTable, costs: Costs) -> Array:
    alive, running_time = table.survival()
    return (costs.repair * alive + costs.missed * (1 - alive)) / running_time


def _rates_by_interval(table: LifeTable, costs: Costs) -> Array:
    """Every machine is renewed on the date, however new. Those that fail before are too."""
    alive, _ = table.survival()
    first_failure = -np.diff(alive, axis=-1, prepend=1)
    # A failure falls mid-band, so the next one is shared between two bands.
    next_failure = first_failure - np.diff(first_failure, axis=-1, prepend=0) / 2
    renewals = np.zeros_like(first_failure)
    for band in range(AGE_BANDS):
        repeats = (renewals[..., :band] * next_failure[..., band:0:-1]).sum(axis=-1)
        renewals[..., band] = (first_failure[..., band] + repeats) / (1 - next_failure[..., 0])
    interval = table.band * np.arange(1, AGE_BANDS + 1)
    return (costs.repair + costs.missed * renewals.cumsum(axis=-1)) / interval


_COST_RATES = {
    "replace at a fixed interval": _rates_by_interval,
    "replace at a fixed age": _rates_by_age,
}


def tune_replacements(table: LifeTable, costs: Costs) -> list[Replacement]:
    """Each policy at its cheapest setting on the pooled table of the training lives."""
    policies = [Replacement("run to failure")]
    for name in ("replace at a fixed interval", "replace at a fixed age"):
        cheapest = int(np.argmin(_COST_RATES[name](table, costs)))
        policies.append(Replacement(name, table.band * (cheapest + 1)))
    return policies
