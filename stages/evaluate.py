"""Score the test rows through the frozen model."""

import pandas as pd

from forewarn.core import archive, files, stage
from forewarn.core.params import Params
from forewarn.data.dataset import Dataset
from forewarn.data.split import Split
from forewarn.risk.evaluate import evaluate
from forewarn.risk.held_out import score_held_out
from forewarn.risk.model.model import RiskModel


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
