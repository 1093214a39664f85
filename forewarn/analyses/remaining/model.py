"""The frozen model of remaining life."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.analyses.remaining.distribution import LifeCurves, curves_at, summary
from forewarn.analyses.remaining.extrapolation import Extrapolation
from forewarn.analyses.remaining.inputs import Inputs, age_score, lacks_history
from forewarn.analyses.remaining.network import Network
from forewarn.analyses.remaining.policy import ServiceCosts
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.scoring.model import Assessment

REMAINING, LOWEST, HIGHEST = "remaining", "remaining_low", "remaining_high"
SERVICE_IN, CURVE = "service_in", "remaining_curve"


@dataclass(frozen=True)
class Ensemble:
    """The networks of a cross-validation, and what their out-of-fold scores turned out to mean."""

    networks: list[Network]
    calibration: LifeCurves

    def position(self, inputs: Array) -> Array:
        """Each row's place among the calibrated curves."""
        score = sum(network.predict(inputs) for network in self.networks) / len(self.networks)
        return self.calibration.position(np.asarray(score))


@dataclass(frozen=True)
class SensorModel:
    """Remaining life from the sensors and the age."""

    inputs: Inputs
    ensemble: Ensemble
    without_history: Ensemble | None = None  # for lives first seen in their middle


@dataclass(frozen=True)
class RemainingLife:
    """Gives each reading one of its curves: by the sensors if it has them, else by trend or age."""

    by_age: LifeCurves | None
    by_sensors: SensorModel | None
    by_trend: Extrapolation | None
    costs: ServiceCosts
    unit: float  # of the scored columns, in clock units
    week: float  # in clock units, like `cap`
    jobs_per_week: int | None = None
    cap: float | None = None

    @property
    def columns(self) -> list[str]:
        """CURVE is what `quantiles` takes; the others are times."""
        return [REMAINING, LOWEST, HIGHEST, SERVICE_IN, CURVE]

    @property
    def alarm(self) -> None:
        """It only informs."""

    def quantiles(self, curve: Array) -> Array:
        """For values of the CURVE column, the life left at each level, in clock units."""
        return curves_at(np.vstack(self._tables), curve)

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        """The figures of each row."""
        # Rounding leaves few distinct curves, and hides the last bits of the matrix products,
        # which depend on how many rows come at once.
        curve = self._positions(batch).round(2)
        distinct, inverse = np.unique(curve, return_inverse=True)
        quantiles = self.quantiles(distinct)
        times = [*summary(quantiles, self.cap or np.inf), self.costs.service_in(quantiles)]
        figures = [*((time / self.unit)[inverse] for time in times), curve]
        return Assessment(dict(zip(self.columns, figures, strict=True)))

    @cached_property
    def _tables(self) -> list[Array]:
        """The curves of the main estimate, then those of any that takes over for some rows."""
        if self.by_sensors:
            ensembles = filter(None, [self.by_sensors.ensemble, self.by_sensors.without_history])
            return [ensemble.calibration.curves for ensemble in ensembles]
        tables = [self.by_age, self.by_trend and self.by_trend.curves]
        return [table.curves for table in tables if table]

    def _positions(self, batch: Batch) -> Array:
        """Each row's fractional row among `_tables`."""
        position = np.full(len(batch), np.nan)
        if model := self.by_sensors:
            levels, context = model.inputs.transform(batch)
            inputs = np.hstack([levels.reshape(len(batch), -1), context])
            late = lacks_history(batch) & bool(model.without_history)
            position[~late] = model.ensemble.position(inputs[~late])
            if model.without_history and late.any():
                position[late] = len(self._tables[0]) + model.without_history.position(inputs[late])
            return position
        if self.by_age:
            position = self.by_age.position(age_score(batch.age, batch.observed))
        if self.by_trend:
            by_trend = self.by_trend.curves.position(self.by_trend.time_to_limit(batch))
            first = len(self.by_age.curves) if self.by_age else 0
            position = np.where(np.isnan(by_trend), position, first + by_trend)
        return position
