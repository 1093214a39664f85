"""Find operating modes and groups of sensors."""

from pathlib import Path

import pandas as pd

from forewarn.analyses.risk.training import Training, load_matrix
from forewarn.analyses.structure.results import Structure
from forewarn.analyses.structure.study import one_per_group, study_structure
from forewarn.core import archive, files
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.split import Split
from forewarn.models.problem import Problem
from forewarn.project import stage


def main(params: Params) -> None:
    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    table = pd.read_parquet("data/readings.parquet")[split.train]
    modes, sensors = study_structure(table, dataset, params.cluster)
    training, reduced = archive.load_if_made("data/training.zip", Training), pd.DataFrame()
    if sensors and training:
        problem = Problem.of(training, load_matrix(Path("data/features.npy")), params.compare)
        reduced = one_per_group(problem, training.features, sensors)
    archive.save("data/structure.zip", Structure(modes, sensors, reduced))
    groups = {"sensor_groups": len(sensors.kept)} if sensors else {}
    files.write_metrics(
        "metrics/cluster.json", {"modes": modes.count if modes.distinct else 1, **groups}
    )


if __name__ == "__main__":
    stage.run(main)
