"""A revision's out-of-fold results, from DVC's cache or reproduced in a temporary copy."""

import json
import shutil
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from forewarn.analyses.risk.threshold import Operating
from forewarn.core import archive
from forewarn.core.errors import ForewarnError
from forewarn.project.git import dvc, git
from forewarn.project.params_file import load_params, read_yaml
from forewarn.project.stage import RAW
from forewarn.project.stamp import STAMP, library_stamp
from forewarn.project.upgrade import upgrade_project

WORKSPACE = "workspace"
_RAW_POINTER = Path("data/raw.dvc")


@dataclass(frozen=True)
class Side:
    name: str
    params: dict[str, Any]  # by dotted key
    data: str  # a digest of data/raw
    operating: Operating | str  # or why there is no risk model
    metrics: dict[str, float]  # of the health monitor and the forecast, as the revision has them
    remarks: list[str]


def resolve(project: Path, name: str) -> str:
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
    print(f"Reproducing {name} ...", file=sys.stderr)
    with TemporaryDirectory() as scratch:
        copy, remarks = Path(scratch) / "project", []
        _export(project, commit, copy) if commit else _copy_workspace(project, copy)
        if not (copy / "params.yaml").exists():
            raise ForewarnError(f"{name} has no params.yaml. Name a revision of this project.")
        metrics = _committed_metrics(copy)
        settings = f'[core]\nno_scm = true\n[cache]\ndir = "{_cache(project).as_posix()}"\n'
        (copy / ".dvc/config.local").write_text(settings, "utf-8")
        if (copy / STAMP).exists() and (copy / STAMP).read_text().strip() != library_stamp():
            upgrade_project(copy)
            remarks.append(
                f"{name} was made with another forewarn, and is rerun with the installed one."
            )
        recorded = _recorded_data(copy)
        _restore_data(project, copy, name, from_cache=bool(commit))
        dvc(copy, "repro", "threshold")
        if commit and recorded != _recorded_data(copy):
            remarks.append(
                f"The data of {name} is not in the DVC cache, so it ran on the workspace's."
            )
        deps = read_yaml(copy / "dvc.lock")["stages"]["ingest"]["deps"]
        sections = load_params(copy / "params.yaml").model_dump()
        return Side(
            name,
            {
                f"{section}.{key}": value
                for section, own in sections.items()
                for key, value in own.items()
            },
            next(dep["md5"] for dep in deps if dep["path"] == RAW.as_posix()),
            archive.load_or_reason(copy / "data/operating.zip", Operating),
            metrics,
            remarks,
        )


def _cache(project: Path) -> Path:
    from dvc.config import Config

    return Path(
        Config(str(project / ".dvc"))["cache"].get("dir") or project / ".dvc/cache"
    ).resolve()


def _export(project: Path, commit: str, copy: Path) -> None:
    tar = copy.with_suffix(".tar")
    if git(project, "archive", f"--output={tar}", commit) is not None:
        with tarfile.open(tar) as files:
            files.extractall(copy, filter="data")


def _copy_workspace(project: Path, copy: Path) -> None:
    listing = git(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
    for name in filter(None, listing.split("\0")):
        if (project / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(project / name, copy / name)


def _recorded_data(copy: Path) -> str | None:
    return (
        read_yaml(copy / _RAW_POINTER)["outs"][0]["md5"] if (copy / _RAW_POINTER).exists() else None
    )


def _restore_data(project: Path, copy: Path, name: str, from_cache: bool) -> None:
    if not (copy / _RAW_POINTER).exists():
        return
    if from_cache or not (project / RAW).exists():
        try:
            dvc(copy, "checkout", _RAW_POINTER.as_posix())
            return
        except ForewarnError as error:
            if not (project / RAW).exists():
                raise ForewarnError(
                    f"The data of {name} is neither in the DVC cache nor in {RAW}. "
                    "Run `dvc pull`, or copy it there."
                ) from error
    shutil.copytree(project / RAW, copy / RAW, dirs_exist_ok=True)


def _committed_metrics(copy: Path) -> dict[str, float]:
    files = [copy / "metrics" / f"{part}.json" for part in ("health", "forecast")]
    return {
        f"{file.stem}: {name}": value
        for file in files
        if file.exists()
        for name, value in json.loads(file.read_text("utf-8")).items()
    }
