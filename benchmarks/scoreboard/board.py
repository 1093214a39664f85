"""What the scoreboard's modules share."""

import shutil
from typing import NamedTuple

from forewarn.core.files import write_text
from forewarn.project.params_file import render_params
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.survey import survey
from tests.project import MIRROR, ROOT, Project

PLANTS = MIRROR.parent / "cases/plants"  # small simulated plants; skipped where they are absent


class Row(NamedTuple):
    """One figure of one set."""

    set: str
    real: bool  # or simulated
    metric: str
    forewarn: float | str
    plain: float | str | None = None
    plain_method: str = ""
    published: float | str | None = None


def surveyed(folder, **options):
    """The project that `forewarn init` makes with these options, but without git and DVC."""
    hints, places = Hints(**options), {}
    (folder / "data/raw").mkdir(parents=True)
    for source in [hints.data, *(path for _, path in hints.other_files)]:
        places[source] = f"data/raw/{source.name}"
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / places[source])
    write_text(folder / "params.yaml", render_params(survey(hints, places).params))
    shutil.copyfile(ROOT / "dvc.yaml", folder / "dvc.yaml")
    return Project(folder)
