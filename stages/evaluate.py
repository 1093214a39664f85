"""Score the test rows through the frozen model."""

from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.risk.evaluate import evaluate
from forewarn.analyses.risk.held_out import score_held_out
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.threshold import Operating
from forewarn.core import archive, files, outputs
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    model = archive.load(outputs.frozen_model("risk"), RiskModel)
    data = PreparedData.load()
    operating = archive.load("data/operating.zip", Operating)
    test = score_held_out(data, model, operating.rivals.limit)
    evaluation = evaluate(test, data.dataset, model, operating, params.evaluate)
    archive.save("data/evaluation.zip", evaluation)
    files.write_csv(
        "plots/precision_recall.csv", evaluation.curves[["recall", "precision"]], digits=4
    )
    files.write_csv("plots/roc.csv", evaluation.curves[["false_positive_rate", "recall"]], digits=4)
    files.write_metrics("metrics/test.json", evaluation.metrics)


if __name__ == "__main__":
    stage.run(main)
