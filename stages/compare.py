"""Cross-validate the candidates, and measure what each kind of feature adds."""

from pathlib import Path

from forewarn.analyses.risk.training import Training, load_matrix
from forewarn.core import archive
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    training = archive.load("data/training.zip", Training)
    # Imported only now, so that a skipped stage ends at once.
    from forewarn.analyses.risk.compare import compare

    problem = training.problem(load_matrix(Path("data/features.npy")), params.compare)
    archive.save("data/comparison.zip", compare(problem))


if __name__ == "__main__":
    stage.run(main)
