"""Score the test rows through the frozen model."""

import pandas as pd

from forewarn.analyses.risk.evaluate import evaluate
from forewarn.analyses.risk.held_out import score_held_out
from forewarn.analyses.risk.model import RiskModel
from forewarn.core import archive, files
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
    evaluation = evaluate(test, dataset, params.threshold, params.evaluate)
    archive.save("data/evaluation.zip", evaluation)
    files.write_csv(
        "plots/precision_recall.csv", evaluation.curves[["recall", "precision"]], digits=4
    )
    files.write_csv("plots/roc.csv", evaluation.curves[["false_positive_rate", "recall"]], digits=4)
    files.write_metrics("metrics/test.json", evaluation.metrics)


if __name__ == "__main__":
    stage.run(main)
