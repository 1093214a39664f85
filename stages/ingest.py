"""Read the user's files into typed, ordered and labelled partitions."""

from pathlib import Path

from forewarn.core import archive, outputs
from forewarn.core.params import Params
from forewarn.dataset.ingest import Settings, ingest_to_folder
from forewarn.project import stage


def main(params: Params) -> None:
    data, label = params.data, params.label
    others = [
        ("data.test", data.test),
        ("label.test_remaining", label.test_remaining),
        *(("label.log", path) for path in label.logs),
        *(("tables", path) for path in params.tables.paths),
    ]
    for key, path in others:
        stage.require_in_raw({key: path})
    named = [Path(data.path), *(Path(path) for _, path in others if path)]
    for file in sorted(outputs.RAW.glob("[!.]*")):
        if not any(path.is_relative_to(file) or file.is_relative_to(path) for path in named):
            print(f"warning: {file} is not read. To read several files, set data.path to a folder.")
    settings = Settings(data, label, params.read, params.log, params.tables)
    dataset, intake = ingest_to_folder(settings, outputs.READINGS, outputs.PARSED)
    archive.save(outputs.DATASET, dataset)
    archive.save(outputs.INTAKE, intake)


if __name__ == "__main__":
    stage.run(main)
