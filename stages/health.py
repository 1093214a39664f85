"""Learn what is normal, and measure the monitor on held-out rows."""

from forewarn.analyses.health.analysis import ANALYSIS
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    stage.run_analysis(ANALYSIS, params)


if __name__ == "__main__":
    stage.run(main)
