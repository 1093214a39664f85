"""Find what the frozen model relies on and where it errs, and draw the risk figures."""

from pathlib import Path

from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.explain import explain
from forewarn.analyses.risk.held_out import restore_held_out
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.results import Comparison, Selection
from forewarn.analyses.risk.threshold import Operating
from forewarn.core import archive, outputs
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    model = archive.load(outputs.frozen_model("risk"), RiskModel)
    data, evaluation = PreparedData.load(), archive.load("data/evaluation.zip", Evaluation)
    test = restore_held_out(data, model, evaluation.scores)
    explanation = explain(test, data, model, params.explain)
    archive.save("data/explanation.zip", explanation)

    from forewarn.analyses.risk import (
        figures as risk,  # only now, so that a skipped stage ends at once
    )

    plots, selection = Path("plots/risk"), archive.load("data/selection.zip", Selection)
    risk.draw_models(archive.load("data/comparison.zip", Comparison), selection, plots)
    risk.draw_threshold(archive.load("data/operating.zip", Operating), plots)
    risk.draw_test(evaluation, data.dataset, plots)
    risk.draw_explanation(explanation, plots)


if __name__ == "__main__":
    stage.run(main)
