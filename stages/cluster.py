"""Find operating modes and groups of sensors."""

from forewarn.analyses.structure.analysis import ANALYSIS
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    stage.run_analysis(ANALYSIS, params)


if __name__ == "__main__":
    stage.run(main)
