"""Ten AI4I splits beside the ceiling and the source's forest, and tables without sharp limits."""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, brier_score_loss

from benchmarks.inputs import AI4I, ai4i_forest, source_forest, write_smooth_table
from benchmarks.measure import show
from benchmarks.plain_sklearn import load
from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.results import Selection
from tests.project import Project, stages_until

SEEDS = range(2_001, 2_011)  # none played a part in development


def ceiling(inputs):
    """The generator's own rules, then slow rows at exactly 8.6 K, then wear."""
    difference, slow = inputs["temperature_difference"].round(6), inputs["speed"] < 1_380
    strained = inputs["strain"] > inputs["type"].map({"L": 11_000, "M": 12_000, "H": 13_000})
    certain = (slow & (difference < 8.6)) | ~inputs["power"].between(3_500, 9_000) | strained
    return np.select([certain, slow & (difference == 8.6)], [2, 1], inputs["wear"] / 1_000)


def beside_forest(project, forest, inputs, label):
    split = project.run(*stages_until("evaluate")).sides
    test = project.result("evaluation", Evaluation)
    forest.fit(inputs[split.train], label[split.train])
    votes, truth = forest.predict_proba(inputs[split.test])[:, 1], label[split.test]
    return split.test, {
        "chosen": project.result("selection", Selection).model.name,
        "AP": test.metrics["average_precision"],
        "forest AP": average_precision_score(truth, votes),
        "Brier": test.brier,
        "forest Brier": brier_score_loss(truth, votes),
        "errors": test.counts.missed + test.counts.false_alarms,
    }


def with_mean(rows):
    table = pd.DataFrame(rows).T.infer_objects()
    return pd.concat([table, table.mean(numeric_only=True).to_frame("mean").T])


def main(scratch):
    project, (inputs, label), rows = Project.init(scratch / "ai4i", "ai4i"), load(AI4I), {}
    for seed in SEEDS:
        test, found = beside_forest(project.set(split={"seed": seed}), ai4i_forest(), inputs, label)
        best = ceiling(inputs[test])
        rows[seed] = found | {
            "ceiling AP": average_precision_score(label[test], best),
            "ceiling errors": ((best == 2) != label[test]).sum(),
        }
    show("AI4I", with_mean(rows))
    rows = {}
    for seed in range(3):
        options = write_smooth_table(scratch / f"smooth {seed}.csv", 8_000, 8, seed)
        table, project = pd.read_csv(options["data"]), Project.init(scratch / str(seed), **options)
        label = table.pop("failure")
        rows[seed] = beside_forest(project, source_forest(), table, label)[1]
    show("Simulated tables without sharp limits", with_mean(rows))
