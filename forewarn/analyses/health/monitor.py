"""The health monitor as it is deployed."""

from collections.abc import Mapping
from dataclasses import dataclass

from forewarn.alarms.policy import Policy
from forewarn.analyses.health.chart_monitor import ChartMonitor
from forewarn.analyses.health.pca_monitor import PCAMonitor
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.scoring.model import Alarm, Assessment


@dataclass(frozen=True)
class HealthMonitor:
    """Scores each reading's distance from normal, as a multiple of its limit."""

    sensors: list[str]
    policy: Policy
    detector: ChartMonitor | PCAMonitor

    @property
    def columns(self) -> list[str]:
        """See `FrozenModel`."""
        return ["health"]

    @property
    def alarm(self) -> Alarm:
        """See `FrozenModel`."""
        return Alarm("health_alarm", "health_reason", self.policy, "low", self.detector.warm_up)

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        """See `FrozenModel`."""
        return self.detector.assess(batch, self.sensors)
