"""Find what the frozen model relies on and where it errs, and draw the risk figures."""

from pathlib import Path

import pandas as pd

from forewarn.core import archive, stage
from forewarn.core.params import Params
from forewarn.data.dataset import Dataset
from forewarn.data.split import Split
from forewarn.risk.evaluate import Evaluation
from forewarn.risk.explain import explain
from forewarn.risk.held_out import score_held_out
from forewarn.risk.model.model import RiskModel
from forewarn.risk.results import Comparison, Selection
from forewarn.risk.threshold import Operating


def main(params: Params) -> None:
    model = archive.load("data/risk_model.zip", RiskModel)
    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    table = pd.read_parquet("data/readings.parquet")
    test = score_held_out(table, dataset, split, model, dataset.baseline_readings(params.history))
    explanation = explain(test, dataset, model, params.explain)
    archive.save("data/explanation.zip", explanation)

    from forewarn.figures import risk  # only now, so that a skipped stage ends at once

    plots, selection = Path("plots/risk"), archive.load("data/selection.zip", Selection)
    risk.draw_models(archive.load("data/comparison.zip", Comparison), selection, plots)
    risk.draw_threshold(archive.load("data/operating.zip", Operating), plots)
    risk.draw_test(archive.load("data/evaluation.zip", Evaluation), dataset, plots)
    risk.draw_explanation(explanation, plots)


if __name__ == "__main__":
    stage.run(main)
