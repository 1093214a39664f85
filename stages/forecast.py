"""Forecast the signal, set its warning, and replay the held-out runs."""

from forewarn.core import archive, files
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.project import stage


def main(params: Params) -> None:
    if params.forecast.signal is None:
        raise UnsupportedError("no forecast.signal is set.")
    # Imported only now, so that a skipped stage ends at once.
    import pandas as pd

    from forewarn.analyses.forecast.study import study_forecast
    from forewarn.dataset.dataset import Dataset
    from forewarn.dataset.split import Split

    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    table = pd.read_parquet("data/readings.parquet")
    forecaster, study = study_forecast(table, dataset, split, params.forecast, params.alarm)
    archive.save("data/forecaster.zip", forecaster)
    archive.save("data/forecast.zip", study)
    files.write_metrics("metrics/forecast.json", study.metrics)


if __name__ == "__main__":
    stage.run(main)
