"""Set the alarm on out-of-fold risk, and freeze the model."""

from forewarn.analyses.risk.results import Selection
from forewarn.analyses.risk.threshold import set_alarm
from forewarn.analyses.risk.training import Training
from forewarn.core import archive, files, outputs
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    training = archive.load("data/training.zip", Training)
    selection = archive.load("data/selection.zip", Selection)
    model, operating = set_alarm(training, selection, params.threshold, params.alarm)
    archive.save(outputs.frozen_model("risk"), model)
    archive.save("data/operating.zip", operating)
    files.write_csv("plots/cost.csv", operating.curve[["threshold", "cost"]], digits=5)
    files.write_csv("plots/reliability.csv", operating.reliability, digits=4)
    files.write_metrics(
        "metrics/cv.json",
        {
            "average_precision": selection.average_precision,
            "recall": operating.counts.recall,
            "precision": operating.counts.precision,
            "threshold": operating.threshold,
        },
    )


if __name__ == "__main__":
    stage.run(main)
