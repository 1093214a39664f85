"""Set the test rows aside, and fix the folds that all later stages share."""

import pandas as pd

from forewarn.core import archive
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.splitting import make_split
from forewarn.project import stage


def main(params: Params) -> None:
    table = pd.read_parquet("data/readings.parquet")
    dataset = archive.load("data/dataset.zip", Dataset)
    window = max(
        dataset.schema.clock.readings(params.history.window, "history.window"),
        dataset.schema.clock.readings(params.history.smoothing, "history.smoothing"),
    )
    archive.save("data/split.zip", make_split(table, dataset, params.split, window))


if __name__ == "__main__":
    stage.run(main)
