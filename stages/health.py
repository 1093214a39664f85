"""Learn what is normal, and measure the monitor on held-out rows."""

import pandas as pd

from forewarn.analyses.health.study import study_health
from forewarn.core import archive, files
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.split import Split
from forewarn.project import stage


def main(params: Params) -> None:
    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    table = pd.read_parquet("data/readings.parquet")
    monitor, study = study_health(
        table, dataset, split, params.health, params.history, params.alarm
    )
    archive.save("data/health_monitor.zip", monitor)
    archive.save("data/health.zip", study)
    files.write_metrics("metrics/health.json", study.metrics)


if __name__ == "__main__":
    stage.run(main)
