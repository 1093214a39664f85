"""The pipeline on AI4I, through DVC, beside the plain scikit-learn workflow."""

import pandas as pd

from benchmarks.inputs import AI4I
from benchmarks.measure import cost, show
from tests.project import ROOT, Project


def main(scratch):
    project = Project.init(scratch / "ai4i", "ai4i")
    plain = cost(scratch, "python", ROOT / "benchmarks/plain_sklearn.py", AI4I)
    cold = cost(project.folder, "dvc", "repro", "evaluate", "explain")
    project.set(threshold={"min_recall": 0.85})
    again = cost(project.folder, "dvc", "repro", "evaluate")
    table = pd.DataFrame(
        [plain, cold, again], ["yardstick", "cold evaluate explain", "after a new min_recall"]
    )
    show("Wall time", table.assign(**{"times faster": plain.seconds / table["seconds"]}))
