"""The health monitor as an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from forewarn.analyses.base import Analysis, Fit, Study
from forewarn.analyses.health.params import Health
from forewarn.core.clock import Clock
from forewarn.core.params import Params
from forewarn.presentation.readout import Readout

if TYPE_CHECKING:
    from forewarn.analyses.prepared import PreparedData
    from forewarn.analyses.verdicts import Verdicts
    from forewarn.dataset.dataset import Dataset
    from forewarn.dataset.split import Split
    from forewarn.presentation.section import Section


class HealthMonitoring(Analysis):
    """Is this machine still normal?"""

    name, title, stage = "health", "Health monitor", "health"
    sections: ClassVar = {"health": Health}

    def model_type(self) -> type:
        from forewarn.analyses.health.monitor import HealthMonitor

        return HealthMonitor

    def readouts(self, model: Any, clock: Clock, horizon: str | None) -> list[Readout]:
        meaning = "How unlike healthy running the readings are. Above 1 is abnormal."
        return [Readout("health", "Distance from normal", meaning, limit=1, alarm="health_alarm")]

    def study_type(self) -> type:
        from forewarn.analyses.health.results import HealthStudy

        return HealthStudy

    def fit(self, data: "PreparedData", params: Params) -> Fit:
        from forewarn.analyses.health.fit import fit_health

        fitted = fit_health(data, params.health, params.alarm)
        return Fit(fitted.learned.monitor, fitted)

    def evaluate(self, fit: Fit, data: "PreparedData", params: Params) -> Study:
        from forewarn.analyses.health.evaluate import evaluate_health

        return evaluate_health(fit.notes, data, params.health)

    def report(self, study: Any, dataset: "Dataset", split: "Split", plots: Path) -> "Section":
        from forewarn.analyses.health.figures import draw_health
        from forewarn.analyses.health.report import health_section

        draw_health(study, dataset, plots)
        return health_section(study, dataset, plots)

    def review(self, before: Any, after: Any) -> "Verdicts":
        from forewarn.analyses.health.review import review_health

        return review_health(before, after)


ANALYSIS = HealthMonitoring()
