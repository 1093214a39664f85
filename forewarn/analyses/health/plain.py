"""Three textbook monitors on the raw readings, for the report to show beside ours."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.health.fit_pca import Scoring, alarm_limits, fit_pca, held_out_scores
from forewarn.analyses.health.healthy_rows import HealthyRows
from forewarn.analyses.health.pca import PCAModel
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.scoring.model import Assessment

_KEPT_VARIANCE = 0.9


def _furthest_sensor(model: PCAModel, readings: Array) -> Array:
    return np.asarray(np.abs(np.nan_to_num((readings - model.mean) / model.scale)).max(axis=1))


def _t2_with_q(model: PCAModel, readings: Array) -> Array:
    return model.score(readings, "t2")


# By name: the components that it keeps, and its score.
PLAIN_MONITORS: dict[str, tuple[float, Scoring]] = {
    "a limit on each sensor": (1, _furthest_sensor),
    "PCA, T² with Q": (_KEPT_VARIANCE, _t2_with_q),
    "Mahalanobis distance": (10**6, _t2_with_q),
}


@dataclass(frozen=True)
class PlainMonitors:
    """A frozen model with one column for each, as a multiple of its limit, and no alarm."""

    sensors: list[int]
    models: list[PCAModel]
    limits: list[float]
    alarm = None

    @classmethod
    def fit(cls, rows: HealthyRows, sensors: list[int], policy: Policy, rate: float) -> Self:
        """From healthy readings of these sensors, with limits from held-out blocks as for ours."""
        models, limits = [], []
        for components, scoring in PLAIN_MONITORS.values():
            fit = partial(fit_pca, components=components)
            models.append(fit(rows.values))
            limits += alarm_limits(
                held_out_scores(rows, fit, [scoring])[0], policy, [rate]
            ).tolist()
        return cls(sensors, models, limits)

    @property
    def columns(self) -> list[str]:
        """See `FrozenModel`."""
        return list(PLAIN_MONITORS)

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        """See `FrozenModel`."""
        readings = batch.sensors[:, self.sensors]
        monitors = zip(PLAIN_MONITORS.items(), self.models, self.limits, strict=True)
        return Assessment(
            {
                name: scoring(model, readings) / limit
                for (name, (_, scoring)), model, limit in monitors
            }
        )
