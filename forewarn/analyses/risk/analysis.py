"""Failure risk as an analysis. Its steps are stages of their own, so that DVC caches each."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from forewarn.analyses.base import Analysis, Fit, Study
from forewarn.analyses.risk.params import Backtest, Evaluate, Explain, Threshold, Tune
from forewarn.core import archive
from forewarn.core.clock import Clock
from forewarn.core.params import Params
from forewarn.models.params import Compare
from forewarn.presentation.readout import Readout

if TYPE_CHECKING:
    from forewarn.analyses.prepared import PreparedData
    from forewarn.analyses.verdicts import Verdicts
    from forewarn.dataset.dataset import Dataset
    from forewarn.dataset.split import Split
    from forewarn.presentation.section import Section


class FailureRisk(Analysis):
    """Which machines are about to fail, and where to set the alarm."""

    name, title, stage = "risk", "Failure risk", "threshold"
    sections: ClassVar = {
        "threshold": Threshold,
        "compare": Compare,
        "tune": Tune,
        "evaluate": Evaluate,
        "explain": Explain,
        "backtest": Backtest,
    }

    def model_type(self) -> type:
        from forewarn.analyses.risk.model import RiskModel

        return RiskModel

    def readouts(self, model: Any, clock: Clock, horizon: str | None) -> list[Readout]:
        meaning = f"The chance of a failure{f' within {horizon}' if horizon else ''}."
        limit = model.full.threshold if model.full.threshold < 1 else None  # else it never alarms
        return [Readout("risk", "Failure risk", meaning, "share", limit=limit, alarm="alarm")]

    def study_type(self) -> type:
        from forewarn.analyses.risk.study import RiskStudy

        return RiskStudy

    def fit(self, data: "PreparedData", params: Params) -> Fit:
        from forewarn.analyses.risk.backtest import backtest
        from forewarn.analyses.risk.compare import compare
        from forewarn.analyses.risk.threshold import set_alarm
        from forewarn.analyses.risk.training import prepare
        from forewarn.analyses.risk.tune import tune

        training, matrix = prepare(data, params.history, params.features.combinations)
        problem = training.problem(matrix, params.compare)
        comparison = compare(problem)
        selection = tune(problem, training, comparison, params.tune)
        model, operating = set_alarm(training, selection, params.threshold, params.alarm)
        harder = backtest(problem, training, selection, params.tune, params.backtest.nested)
        return Fit(model, (training, comparison, selection, operating, harder))

    def evaluate(self, fit: Fit, data: "PreparedData", params: Params) -> Study:
        from forewarn.analyses.risk.evaluate import evaluate
        from forewarn.analyses.risk.explain import explain
        from forewarn.analyses.risk.held_out import score_held_out

        *learned, operating, harder = fit.notes
        test = score_held_out(data, fit.model, operating.rivals.limit)
        evaluation = evaluate(test, data.dataset, fit.model, operating, params.evaluate)
        explanation = explain(test, data, fit.model, params.explain)
        return self.study_type()(*learned, operating, evaluation, explanation, harder)

    def report(self, study: Any, dataset: "Dataset", split: "Split", plots: Path) -> "Section":
        from forewarn.analyses.risk.report import risk_section

        return risk_section(study, split, Path("plots/risk"))  # `explain` has drawn them

    def review(self, before: Any, after: Any) -> "Verdicts":
        from forewarn.analyses.risk.review import review_operating

        return review_operating(before, after)

    def load_study(self, project: Path = Path()) -> Any:
        kind = self.study_type()
        parts: list[Any] = [(project / f"data/{part.name}.zip", part.type) for part in fields(kind)]
        return kind(*(archive.load(*part) for part in parts))

    def load_for_review(self, project: Path) -> Any:
        from forewarn.analyses.risk.threshold import Operating

        return archive.load(project / "data/operating.zip", Operating)


ANALYSIS = FailureRisk()
