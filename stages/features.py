"""Fit the transforms that all analyses share, and compute the risk model's training features."""

from pathlib import Path

from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.risk.training import prepare, save_matrix
from forewarn.core import archive, outputs
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.partitions import Partitions
from forewarn.dataset.split import Split
from forewarn.features.fit_transforms import fit_transforms
from forewarn.project import stage

TRAINING, MATRIX = Path("data/training.zip"), Path("data/features.npy")


def main(params: Params) -> None:
    dataset, split = archive.load(outputs.DATASET, Dataset), archive.load(outputs.SPLIT, Split)
    partitions = Partitions.in_folder(outputs.READINGS)
    sample = partitions.sample()
    transforms = fit_transforms(split.censored(sample[split.sides(sample).train]), dataset, params)
    del sample
    archive.save(outputs.TRANSFORMS, transforms)
    try:
        data = PreparedData(dataset, split, transforms, partitions)
        training, matrix = prepare(data, params.history, params.features.combinations)
    except UnsupportedError as reason:  # the other analyses go on
        archive.save_skipped(TRAINING, str(reason))
        stage.note_skipped(MATRIX, str(reason))
        return
    save_matrix(MATRIX, matrix)
    archive.save(TRAINING, training)


if __name__ == "__main__":
    stage.run(main)
