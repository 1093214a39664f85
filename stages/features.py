"""Compute the training rows' features."""

from pathlib import Path

import pandas as pd

from forewarn.core import archive, stage
from forewarn.core.params import Params
from forewarn.data.dataset import Dataset
from forewarn.data.split import Split
from forewarn.risk.training import prepare, save_matrix


def main(params: Params) -> None:
    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    table = pd.read_parquet("data/readings.parquet")
    training, matrix = prepare(table, dataset, split, params.features.derived, params.history)
    save_matrix(Path("data/features.npy"), matrix)
    archive.save("data/training.zip", training)


if __name__ == "__main__":
    stage.run(main)
