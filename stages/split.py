"""Set the test rows aside, and fix the folds that all later stages share."""

from forewarn.core import archive, outputs
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.outline import split_partitions
from forewarn.dataset.partitions import Partitions
from forewarn.project import stage


def main(params: Params) -> None:
    partitions = Partitions.in_folder(outputs.READINGS)
    dataset = archive.load(outputs.DATASET, Dataset)
    window = max(
        dataset.schema.clock.readings(params.history.window, "history.window"),
        dataset.schema.clock.readings(params.history.smoothing, "history.smoothing"),
    )
    archive.save(outputs.SPLIT, split_partitions(partitions, dataset, params.split, window))


if __name__ == "__main__":
    stage.run(main)
