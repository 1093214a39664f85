"""What the networks see of a machine: each sensor's level over several spans, and its age."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd

from forewarn.analyses.remaining.network import log_time
from forewarn.analyses.risk.record_features import RecordFeatures
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.memory import Scope

# Time constants of the exponential means, as shares of a typical life. The first shows the noise.
SCALES = (0.005, 0.02, 0.06, 0.18, 0.54)
AGE_INPUTS = 3  # the last of the context
_LINEAR_RANGE = 3.0  # in standard deviations; further out, a reading counts by its logarithm
_QUARTILES_PER_DEVIATION = 1.349
_ENOUGH_PAST = 0.75  # of the life so far, or of a typical one
_LONGEST_PAUSE, _LAPSE = 24, 5  # in readings: before an outage, and before a missing sensor lapses
_MOST_LEVELS = 12  # a category with more is a name, and would only tell machines apart


def age_score(age: Array, observed: Array) -> Array:
    """One number for both: the age or, where that is NaN, -1 less the time observed."""
    return np.where(np.isnan(age), -1 - observed, age)


class Past(IntEnum):
    """How much of a life's past is known at a reading."""

    WHOLE = 0
    START = 1  # its age and baseline, but not the readings since: a recent export of a known life
    RECENT = 2  # only its latest stretch: a machine that was never seen new
    NONE = 3  # too few readings even to average their noise away


@dataclass(frozen=True)
class RecordInputs:
    """What the plant's other tables add: events, the ages of components, and the machine list."""

    features: RecordFeatures
    bounds: Array  # (3, features): the lowest, the median and the highest in training

    @classmethod
    def from_batches(cls, features: RecordFeatures, batches: list[Batch]) -> Self:
        """From a sample of the training rows."""
        values = pd.DataFrame(np.vstack([_record_columns(features, batch) for batch in batches]))
        return cls(features, values.quantile([0, 0.5, 1]).fillna(0).to_numpy())

    def transform(self, batch: Batch) -> list[Array]:
        """Columns for the numbers, held to their training range, and one for each word."""
        (low, median, high), values = self.bounds, _record_columns(self.features, batch)
        filled = np.where(np.isnan(values), median, values).clip(low, high)
        return [
            _indicators(values[:, at], len(feature.levels)) if feature.levels else filled[:, at]
            for at, feature in enumerate(self.features.described)
        ]


def _record_columns(features: RecordFeatures, batch: Batch) -> Array:
    assert batch.records
    return np.column_stack(features.transform(batch.records, batch.machine, batch.time))


def _indicators(codes: Array, words: int) -> Array:
    return np.asarray(codes[:, None] == np.arange(words if words <= _MOST_LEVELS else 0))


@dataclass(frozen=True)
class Inputs:
    """Turns a batch into a row for each reading. Whatever is missing counts as typical."""

    columns: Array  # of `batch.corrected`: those that vary
    centre: Array
    spread: Array
    conditions: Array  # the positions among `columns` that say how it is run
    typical_life: float
    records: RecordInputs | None = None

    @classmethod
    def from_readings(cls, corrected: Array, conditions: list[int], typical_life: float) -> Self:
        """From a sample, (rows, columns), in which the `conditions` are as they were read."""
        present = np.flatnonzero(np.isfinite(corrected).any(axis=0))
        low, centre, high = np.nanpercentile(corrected[:, present], [25, 50, 75], axis=0)
        deviation = np.nanstd(corrected[:, present], axis=0)
        spread = np.where(high > low, (high - low) / _QUARTILES_PER_DEVIATION, deviation)
        # A sensor that hardly ever moves would otherwise leap by thousands when it does.
        spread = np.maximum(spread, deviation / 100)
        varies = deviation > 1e-9 * (1 + np.abs(centre))
        columns = present[varies]
        used = np.flatnonzero(np.isin(columns, conditions))
        return cls(columns, centre[varies], spread[varies], used, typical_life)

    def transform(self, batch: Batch) -> tuple[Array, Array]:
        """The levels, (rows, scales + baseline, columns), and the context, (rows, features)."""
        readings = batch.corrected[:, self.columns]
        readings[:, self.conditions] = batch.values[:, self.columns[self.conditions]]
        readings = self._scaled(readings)
        levels = np.empty((len(batch), len(SCALES) + 1, len(self.columns)))
        for number, scale in enumerate(SCALES):
            time_constant = max(scale * self.typical_life, self._least_time(batch, number))
            levels[:, number] = batch.exponential_mean(
                f"remaining {number}", readings, time_constant, in_time=True, scope=Scope.LIFE
            )
        baseline = self._scaled(batch.baseline[:, self.columns])
        baseline[:, self.conditions] = 0
        # A sensor without a baseline is compared with the fleet, unless it is missing now too.
        levels[:, -1] = np.where(np.isnan(levels[:, 0]), 0, baseline)
        levels[np.isnan(levels)] = 0
        return levels, self._context(batch)

    def past(self, batch: Batch, needs_age: bool) -> Array:
        """Each row's `Past`. With `needs_age`, a life whose start is unknown has none."""
        step, routine = batch.transforms.schema.clock.step, batch.transforms.routine_gap
        # An outage is no part of the past that was given.
        longest = max(_LONGEST_PAUSE * step, routine, SCALES[1] * self.typical_life)
        elapsed = np.where(batch.elapsed > longest, step, batch.elapsed)[:, None]
        given = batch.accumulate("remaining time given", elapsed, scope=Scope.LIFE)[:, 0]
        in_part = given < _ENOUGH_PAST * np.minimum(batch.observed, self.typical_life)
        unknown = ~batch.has_baseline | (np.isnan(batch.age) & needs_age)
        brief = (in_part | unknown) & (given < SCALES[1] * self.typical_life)
        return np.select(
            [brief, unknown, in_part], [Past.NONE, Past.RECENT, Past.START], Past.WHOLE
        )

    def lapsed(self, batch: Batch) -> Array:
        """(rows, columns): where a sensor has been missing for too long for its mean to stand."""
        missing = np.isnan(batch.corrected[:, self.columns])
        since = batch.accumulate(
            "remaining time missing", missing * batch.elapsed[:, None], missing, Scope.LIFE
        )
        step = batch.transforms.schema.clock.step
        return np.asarray(since > max(SCALES[1] * self.typical_life, _LAPSE * step))

    def _scaled(self, readings: Array) -> Array:
        standard = (readings - self.centre) / self.spread
        return np.asarray(_LINEAR_RANGE * np.arcsinh(standard / _LINEAR_RANGE))

    @staticmethod
    def _least_time(batch: Batch, scale: int) -> float:
        """Where a life is only a few readings long, the means must still differ."""
        return float(batch.transforms.schema.clock.step * 2.0 ** (scale - 1))

    def _context(self, batch: Batch) -> Array:
        words = map(len, batch.transforms.levels.values())
        others = list(map(_indicators, batch.categories.T, words))
        others += self.records.transform(batch) if self.records else []
        at_least = np.where(np.isnan(batch.age), batch.observed, batch.age)
        age = np.maximum(at_least, 0) / self.typical_life
        # At one level of wear, the life left tends to be in proportion to the age.
        return np.column_stack([*others, age, log_time(age), np.isnan(batch.age)])
