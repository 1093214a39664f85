"""Search, choose the best model by cross-validation, and fit it."""

from pathlib import Path

from forewarn.core import archive, stage
from forewarn.core.params import Params
from forewarn.risk.results import Comparison
from forewarn.risk.training import Training, load_matrix


def main(params: Params) -> None:
    training = archive.load("data/training.zip", Training)
    # Imported only now, so that a skipped stage ends at once.
    from forewarn.risk.learn.problem import Problem
    from forewarn.risk.learn.tune import tune

    problem = Problem.of(training, load_matrix(Path("data/features.npy")), params.compare)
    comparison = archive.load("data/comparison.zip", Comparison)
    archive.save("data/selection.zip", tune(problem, training, comparison, params.tune))


if __name__ == "__main__":
    stage.run(main)
