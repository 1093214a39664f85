"""Pack everything that scoring needs into one file."""

import pandas as pd

from forewarn.analyses.forecast.forecaster import Forecaster
from forewarn.analyses.health.monitor import HealthMonitor
from forewarn.analyses.risk.model import RiskModel
from forewarn.bundle.pack import pack
from forewarn.core import archive
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.split import Split
from forewarn.project import stage


def main(params: Params) -> None:
    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    table = pd.read_parquet("data/readings.parquet")
    parts = (
        archive.load_or_reason("data/risk_model.zip", RiskModel),
        archive.load_or_reason("data/health_monitor.zip", HealthMonitor),
        archive.load_or_reason("data/forecaster.zip", Forecaster),
    )
    archive.save("models/model.forewarn", pack(table, dataset, split, params, parts), compress=True)


if __name__ == "__main__":
    stage.run(main)
