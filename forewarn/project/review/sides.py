"""A revision's results, from DVC's cache or reproduced in a temporary copy."""

import logging
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from forewarn.analyses import analyses
from forewarn.analyses.base import Analysis
from forewarn.core.errors import ForewarnError, UnsupportedError
from forewarn.core.outputs import RAW
from forewarn.project import raw_data
from forewarn.project.git import dvc, git
from forewarn.project.migrations.params import dotted
from forewarn.project.params_file import load_params, read_yaml
from forewarn.project.review.copies import copy_revision
from forewarn.project.stamp import STAMP, library_stamp
from forewarn.project.upgrade import upgrade_files

WORKSPACE = "workspace"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Side:
    """One of the two revisions under review."""

    name: str
    params: dict[str, Any]  # by dotted key
    data: str  # a digest of data/raw
    results: dict[str, Any]  # by analysis: its `load_for_review`, or why it was skipped
    remarks: list[str]


def reviewed_analyses() -> list[Analysis]:
    """Those that deploy a model."""
    return [analysis for analysis in analyses().values() if analysis.model_type()]


def resolve(project: Path, name: str) -> str:
    """The commit of a revision, branch or DVC experiment."""
    if not (project / "dvc.yaml").exists() or not git(project, "rev-parse", "--git-dir"):
        raise ForewarnError(
            "This is not a forewarn project in git. Run review in the project's folder."
        )
    experiments = git(
        project, "for-each-ref", "--sort=-creatordate", "--format=%(refname)", "refs/exps"
    )
    named = [ref for ref in (experiments or "").splitlines() if ref.rpartition("/")[2] == name]
    for candidate in [name, *named, f"origin/{name}"]:
        if commit := git(
            project, "rev-parse", "--verify", "--end-of-options", f"{candidate}^{{commit}}"
        ):
            return commit
    raise ForewarnError(
        f"'{name}' is no commit, branch or experiment. See `git log` or `dvc exp list`."
    )


def load_side(project: Path, name: str, commit: str | None) -> Side:
    """The project itself is not touched, except that its DVC cache gains what is computed."""
    log.info("Reproducing %s ...", name)
    with TemporaryDirectory() as scratch:
        copy, remarks = Path(scratch) / "project", []
        copy_revision(project, name, commit, copy)
        stages = [analysis.stage for analysis in reviewed_analyses()]
        if (copy / STAMP).exists() and (copy / STAMP).read_text().strip() != library_stamp():
            upgrade_files(copy)
            remarks.append(
                f"{name} was made with another forewarn. It is upgraded and rerun with the "
                "installed one, so the verdict is not about the upgrade."
            )
        else:
            raw_data.restore_results(copy, stages, raw_data.storage_of(project))
        dvc(copy, "repro", *stages)
        deps = read_yaml(copy / "dvc.lock")["stages"]["ingest"]["deps"]
        return Side(
            name,
            dotted(load_params(copy / "params.yaml").model_dump()),
            next(dep["md5"] for dep in deps if dep["path"] == RAW.as_posix()),
            {analysis.name: results_of(analysis, copy) for analysis in reviewed_analyses()},
            remarks,
        )


def results_of(analysis: Analysis, copy: Path) -> Any:
    """What a review compares of an analysis, or why it was skipped."""
    try:
        return analysis.load_for_review(copy)
    except UnsupportedError as reason:
        return str(reason)
