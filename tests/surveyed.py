"""What `init` makes of some files, without a project."""

from typing import NamedTuple

import pandas as pd

from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.ingest import ingest
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.survey import survey


class Surveyed(NamedTuple):
    params: Params
    said: str
    table: pd.DataFrame
    dataset: Dataset


def surveyed(path, **options):
    hints = Hints(data=path, **options)
    files = [path, *(file for _, file in hints.other_files)]
    found = survey(hints, {file: str(file) for file in files})
    params = found.params
    table, dataset, _ = ingest(params.data, params.label, params.read, params.log)
    return Surveyed(params, "\n".join(found.lines), table, dataset)
