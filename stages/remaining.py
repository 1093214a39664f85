"""Learn how long each machine has left, test that on held-out lives, and plan the services."""

from forewarn.analyses.remaining.analysis import ANALYSIS
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    stage.run_analysis(ANALYSIS, params)


if __name__ == "__main__":
    stage.run(main)
