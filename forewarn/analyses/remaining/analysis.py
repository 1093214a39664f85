"""Remaining life as an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from forewarn.analyses.base import Analysis, Fit, Study
from forewarn.analyses.remaining.params import Plan, Remaining
from forewarn.core.clock import Clock
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.presentation.readout import Readout

if TYPE_CHECKING:
    from forewarn.analyses.prepared import PreparedData
    from forewarn.analyses.verdicts import Verdicts
    from forewarn.dataset.dataset import Dataset
    from forewarn.dataset.split import Split
    from forewarn.presentation.section import Section


class RemainingLifeAnalysis(Analysis):
    """How long has each machine left, and which are to be serviced next week?"""

    name, title, stage = "remaining", "Remaining life", "remaining"
    sections: ClassVar = {"remaining": Remaining, "plan": Plan}

    def require(self, params: Params) -> None:
        label = params.label
        if not (label.log or label.remaining or label.run_to_failure or label.horizon):
            raise UnsupportedError(
                "it needs histories that end in failures: a log, a countdown or runs to failure."
            )

    def model_type(self) -> type:
        from forewarn.analyses.remaining.model import RemainingLife

        return RemainingLife

    def readouts(self, model: Any, clock: Clock, horizon: str | None) -> list[Readout]:
        life = "The running time to expect before it fails, with a 90% interval."
        life += " It comes from age alone, not from the sensors." if model.by_age_alone else ""
        service = "When a service is expected to cost least. Empty if none would pay."
        interval = "remaining_low", "remaining_high"
        return [
            Readout("remaining", "Remaining life", life, "span", model.unit, *interval),
            Readout("service_in", "Service by", service, "deadline", model.unit),
        ]

    def study_type(self) -> type:
        from forewarn.analyses.remaining.results import RemainingStudy

        return RemainingStudy

    def fit(self, data: "PreparedData", params: Params) -> Fit:
        from forewarn.analyses.remaining.fitting import fit_remaining

        return Fit(*fit_remaining(data, params))

    def evaluate(self, fit: Fit, data: "PreparedData", params: Params) -> Study:
        from forewarn.analyses.remaining.evaluate import study_remaining

        return study_remaining(fit.model, fit.notes, data, params)

    def report(self, study: Any, dataset: "Dataset", split: "Split", plots: Path) -> "Section":
        from forewarn.analyses.remaining.report import remaining_section

        return remaining_section(study, dataset, plots)

    def review(self, before: Any, after: Any) -> "Verdicts":
        from forewarn.analyses.remaining.review import review_remaining

        return review_remaining(before, after)


ANALYSIS = RemainingLifeAnalysis()
