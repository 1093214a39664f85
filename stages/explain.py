"""Find what the frozen model relies on and where it errs, and draw the risk figures."""

from pathlib import Path

import pandas as pd

from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.explain import explain
from forewarn.analyses.risk.held_out import score_held_out
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.results import Comparison, Selection
from forewarn.analyses.risk.threshold import Operating
from forewarn.core import archive
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.split import Split
from forewarn.project import stage


def main(params: Params) -> None:
    model = archive.load("data/risk_model.zip", RiskModel)
    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    table = pd.read_parquet("data/readings.parquet")
    test = score_held_out(table, dataset, split, model, dataset.baseline_readings(params.history))
    explanation = explain(test, dataset, model, params.explain)
    archive.save("data/explanation.zip", explanation)

    from forewarn.analyses.risk import (
        figures as risk,  # only now, so that a skipped stage ends at once
    )

    plots, selection = Path("plots/risk"), archive.load("data/selection.zip", Selection)
    risk.draw_models(archive.load("data/comparison.zip", Comparison), selection, plots)
    risk.draw_threshold(archive.load("data/operating.zip", Operating), plots)
    risk.draw_test(archive.load("data/evaluation.zip", Evaluation), dataset, plots)
    risk.draw_explanation(explanation, plots)


if __name__ == "__main__":
    stage.run(main)
