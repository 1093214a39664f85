"""Search, choose the best model by cross-validation, and fit it."""

from pathlib import Path

from forewarn.analyses.risk.results import Comparison
from forewarn.analyses.risk.training import Training, load_matrix
from forewarn.core import archive
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    training = archive.load("data/training.zip", Training)
    # Imported only now, so that a skipped stage ends at once.
    from forewarn.analyses.risk.tune import tune

    problem = training.problem(load_matrix(Path("data/features.npy")), params.compare)
    comparison = archive.load("data/comparison.zip", Comparison)
    archive.save("data/selection.zip", tune(problem, training, comparison, params.tune))


if __name__ == "__main__":
    stage.run(main)
