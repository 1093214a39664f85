"""Forecast the signal, set its warning, and replay the held-out runs."""

from forewarn.analyses.forecast.analysis import ANALYSIS
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    stage.run_analysis(ANALYSIS, params)


if __name__ == "__main__":
    stage.run(main)
