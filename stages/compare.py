"""Cross-validate the candidates, and measure what each kind of feature adds."""

from pathlib import Path

from forewarn.core import archive, stage
from forewarn.core.params import Params
from forewarn.risk.training import Training, load_matrix


def main(params: Params) -> None:
    training = archive.load("data/training.zip", Training)
    # Imported only now, so that a skipped stage ends at once.
    from forewarn.risk.learn.compare import compare
    from forewarn.risk.learn.problem import Problem

    problem = Problem.of(training, load_matrix(Path("data/features.npy")), params.compare)
    archive.save("data/comparison.zip", compare(problem))


if __name__ == "__main__":
    stage.run(main)
