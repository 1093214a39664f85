"""The frozen model of remaining life."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.analyses.remaining.distribution import (
    LifeCurves,
    at_least_as_likely,
    chance_within,
    curves_at,
    expected_life,
    summary,
)
from forewarn.analyses.remaining.extrapolation import Extrapolation
from forewarn.analyses.remaining.inputs import SCALES, Inputs, age_score
from forewarn.analyses.remaining.network import Network
from forewarn.analyses.remaining.policy import ServiceCosts, cost_of_running
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.memory import Scope
from forewarn.scoring.model import Assessment

REMAINING, LOWEST, HIGHEST = "remaining", "remaining_low", "remaining_high"
SERVICE_IN, CURVE = "service_in", "remaining_curve"
_MOST_LAPSED = 1 / 3  # of what the networks rest on; with more missing, there is no estimate
_WORTH_WAITING = 0.05  # of a repair's cost: what it is worth to see more readings first
_CONTRADICTION = 0.2  # by which an alarm's risk must exceed a curve's chance to overrule it
_PER_PERCENT = 100_000  # in CURVE, for a risk that overrules; more than any model has curves
_STEADYING = 0.015  # of the life left: the time over which estimates are averaged


@dataclass(frozen=True)
class Ensemble:
    """The networks of a cross-validation, and what their out-of-fold scores turned out to mean."""

    networks: list[Network]
    calibration: LifeCurves

    def expected_life(self, inputs: Array) -> Array:
        """For each row of inputs, in clock units."""
        score = sum(network.predict(inputs) for network in self.networks) / len(self.networks)
        return np.interp(np.asarray(score), self.calibration.scores, self._means)

    def position(self, expected: Array) -> Array:
        """The place among the calibrated curves that has each expected life."""
        return np.interp(expected, self._means, np.arange(len(self._means)))

    @cached_property
    def _means(self) -> Array:
        return expected_life(self.calibration.curves)


@dataclass(frozen=True)
class SensorModel:
    """Remaining life from the sensors and the age."""

    inputs: Inputs
    ensembles: list[Ensemble]  # one for each `Past`
    needs_age: bool  # training had too few lives of unknown start to judge such lives by their past

    def position(self, batch: Batch) -> Array:
        """Each row's place among the curves of all the ensembles; NaN if it cannot be judged."""
        levels, context = self.inputs.transform(batch)
        inputs = np.hstack([levels.reshape(len(batch), -1), context])
        past = self.inputs.past(batch, self.needs_age)
        used = [(known, past == known) for known in np.unique(past)]
        expected, position = np.zeros((2, len(batch)))
        for known, rows in used:
            expected[rows] = self.ensembles[known].expected_life(inputs[rows])
        expected = _steadied(expected, batch)
        firsts = np.cumsum([0, *(len(each.calibration.curves) for each in self.ensembles)])
        for known, rows in used:
            position[rows] = firsts[known] + self.ensembles[known].position(expected[rows])
        blind = (self.inputs.lapsed(batch) * self._reliance).sum(axis=1) > _MOST_LAPSED
        return np.where(blind, np.nan, position)

    @cached_property
    def _reliance(self) -> Array:
        """Each sensor's share of the networks' weights on the sensors."""
        sensors = len(self.inputs.columns)
        first = np.hstack([network.weights[0] for network in self.ensembles[0].networks])
        weights = np.abs(first[: (len(SCALES) + 1) * sensors]).sum(axis=1)
        by_sensor = weights.reshape(-1, sensors).sum(axis=0)
        return np.asarray(by_sensor / (by_sensor.sum() or 1))


def _steadied(expected: Array, batch: Batch) -> Array:
    """Averages the expected time of failure: over long spans while it is far, and short when near.

    Unlike the life left, that time stands still as a machine ages, so the average does not lag.
    """
    decay = np.exp(-batch.elapsed / (_STEADYING * expected + 1e-9))
    failure = (batch.observed + expected)[:, None]
    steady = batch.memory.exponential_mean("remaining end", failure, decay[:, None], Scope.LIFE)
    return np.asarray(steady[:, 0] - batch.observed)


def is_overruled(curve: Array) -> Array:
    """Which values of the CURVE column were cut short to agree with a risk alarm."""
    return curve >= _PER_PERCENT


@dataclass(frozen=True)
class RemainingLife:
    """Gives each reading one of its curves: by the sensors if it has them, else by trend or age."""

    by_age: LifeCurves | None
    by_sensors: SensorModel | None
    by_trend: Extrapolation | None
    typical_life: float  # in clock units, like the next three
    unit: float  # of the scored columns
    week: float
    cap: float | None
    cost_repair: float
    cost_breakdown: float
    cost_wasted_life: float | None = None  # for each `unit`; None: what running that long costs
    jobs_per_week: int | None = None
    horizon: float | None = None  # of the risk, in clock units

    @property
    def columns(self) -> list[str]:
        """CURVE is what `quantiles` takes; the others are times."""
        return [REMAINING, LOWEST, HIGHEST, SERVICE_IN, CURVE]

    @property
    def alarm(self) -> None:
        """It only informs."""

    @property
    def by_age_alone(self) -> bool:
        """Whether no reading has any say."""
        return not (self.by_sensors or self.by_trend)

    def quantiles(self, curve: Array) -> Array:
        """For values of the CURVE column, the life left at each level, in clock units."""
        percent, position = np.divmod(curve, _PER_PERCENT)
        quantiles, cut = curves_at(self._curves, position.round(2)), is_overruled(curve)
        if self.horizon and cut.any():
            quantiles[cut] = at_least_as_likely(quantiles[cut], self.horizon, percent[cut] / 100)
        return quantiles

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        """The figures of each row."""
        # Rounding leaves few distinct curves, and hides the last bits of the matrix products,
        # which depend on how many rows come at once.
        curve = self._position(batch).round(2)
        if self.horizon and "alarm" in earlier and (on := earlier["alarm"] == 1).any():
            # Where the warning comes only just ahead, the risk is sharper than any curve.
            risk = earlier["risk"][on]
            chance = chance_within(self.quantiles(curve[on]), self.horizon)
            curve[on] += (risk > chance + _CONTRADICTION) * np.floor(100 * risk) * _PER_PERCENT
        distinct, inverse = np.unique(curve, return_inverse=True)
        quantiles = self.quantiles(distinct)
        times = [*summary(quantiles, self.cap or np.inf), self.costs.service_in(quantiles)]
        figures = [*((time / self.unit)[inverse] for time in times), curve]
        return Assessment(dict(zip(self.columns, figures, strict=True)))

    @cached_property
    def costs(self) -> ServiceCosts:
        """With the cost of wasted life filled in."""
        repair, breakdown = self.cost_repair, self.cost_breakdown
        if self.cost_wasted_life is not None:
            wasted_life = self.cost_wasted_life / self.unit
        elif self.by_age:
            wasted_life = cost_of_running(self.by_age.quantiles(np.zeros(1))[0], repair, breakdown)
        else:
            wasted_life = repair / self.typical_life
        patience = _WORTH_WAITING * repair if self.by_sensors else 0
        return ServiceCosts(repair, breakdown, wasted_life, patience)

    @cached_property
    def _curves(self) -> Array:
        """All that it can give, (curves, levels)."""
        tables = [self.by_age, self.by_trend and self.by_trend.curves]
        if self.by_sensors:
            tables = [ensemble.calibration for ensemble in self.by_sensors.ensembles]
        return np.vstack([table.curves for table in tables if table])

    def _position(self, batch: Batch) -> Array:
        """Each row's fractional row among `_curves`."""
        if self.by_sensors:
            return self.by_sensors.position(batch)
        position, first = np.full(len(batch), np.nan), 0
        if self.by_age:
            position = self.by_age.position(age_score(batch.age, batch.observed))
            first = len(self.by_age.curves)
        if self.by_trend:
            by_trend = self.by_trend.curves.position(self.by_trend.time_to_limit(batch))
            position = np.where(np.isnan(by_trend), position, first + by_trend)
        return position
