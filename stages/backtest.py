"""Test the chosen model forward in time and, on request, by nested cross-validation."""

from pathlib import Path

from forewarn.analyses.risk.results import Selection
from forewarn.analyses.risk.training import Training, load_matrix
from forewarn.core import archive
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    training = archive.load("data/training.zip", Training)
    # Imported only now, so that a skipped stage ends at once.
    from forewarn.analyses.risk.backtest import backtest

    problem = training.problem(load_matrix(Path("data/features.npy")), params.compare)
    selection = archive.load("data/selection.zip", Selection)
    archive.save(
        "data/backtest.zip",
        backtest(problem, training, selection, params.tune, params.backtest.nested),
    )


if __name__ == "__main__":
    stage.run(main)
