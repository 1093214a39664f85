"""Compute the training rows' features."""

from pathlib import Path

import pandas as pd

from forewarn.analyses.risk.training import prepare, save_matrix
from forewarn.core import archive
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.split import Split
from forewarn.project import stage


def main(params: Params) -> None:
    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    table = pd.read_parquet("data/readings.parquet")
    training, matrix = prepare(table, dataset, split, params.features.derived, params.history)
    save_matrix(Path("data/features.npy"), matrix)
    archive.save("data/training.zip", training)


if __name__ == "__main__":
    stage.run(main)
