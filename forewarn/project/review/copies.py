"""A temporary copy of a revision, with that revision's data and no other."""

import shutil
from pathlib import Path
from typing import Any

from forewarn.core.errors import ForewarnError
from forewarn.core.files import write_text
from forewarn.core.outputs import RAW
from forewarn.project import raw_data
from forewarn.project.git import git
from forewarn.project.migrations import hidden_data
from forewarn.project.raw_data import POINTER


def copy_revision(project: Path, name: str, commit: str | None, copy: Path) -> None:
    """Make `copy` a DVC project that shares the project's cache. No commit means the workspace."""
    if commit:
        _export(project, commit, copy)
    else:
        _copy_workspace(project, copy)
    if not (copy / "params.yaml").exists():
        raise ForewarnError(f"{name} has no params.yaml. Name a revision of this project.")
    storage = raw_data.storage_of(project)
    settings = [
        "[core]",
        "no_scm = true",
        f'site_cache_dir = "{(copy.parent / "site").as_posix()}"',
        "[cache]",
        f'dir = "{storage["cache"]["dir"]}"',
    ]
    write_text(copy / ".dvc/config.local", "\n".join([*settings, ""]))
    if not (copy / POINTER).exists():
        return  # the data is in git, and came with the files
    if commit and hidden_data.is_hidden(copy):
        digest = hidden_data.true_digest(project, commit, copy)
    else:
        digest = raw_data.pointed_digest(copy)
    if not commit and (project / RAW).exists():
        _require_not_stale(project, _take_workspace_data(project, copy, storage), digest)
    elif not raw_data.restore(copy, digest, storage) and not (
        (project / RAW).exists() and _take_workspace_data(project, copy, storage) == digest
    ):
        raise ForewarnError(_missing(name, has_remote=bool(storage["core"])))


def _export(project: Path, commit: str, copy: Path) -> None:
    files = copy.with_suffix(".zip")
    if git(project, "archive", f"--output={files}", commit) is not None:
        shutil.unpack_archive(files, copy)


def _copy_workspace(project: Path, copy: Path) -> None:
    listing = git(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
    for name in filter(None, listing.split("\0")):
        if (project / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(project / name, copy / name)


def _take_workspace_data(project: Path, copy: Path, storage: dict[str, Any]) -> str:
    """Copy the files that lie in the project, whatever their version, and return its digest."""
    shutil.rmtree(copy / RAW, ignore_errors=True)
    shutil.copytree(project / RAW, copy / RAW, copy_function=shutil.copyfile)
    return raw_data.record(copy, storage)


def _require_not_stale(project: Path, found: str, pointed: str) -> None:
    """New files are the change under review. Another commit's were left behind by git."""
    if found == pointed:
        return
    commit = git(project, "log", "--all", "-1", "--format=%h", f"-S{found}", "--", str(POINTER))
    if commit:
        raise ForewarnError(
            f"{RAW.as_posix()} holds another commit's data (see {commit}), not what "
            f"{POINTER.as_posix()} names. Run `dvc pull` or `dvc checkout`. "
            f"To review these very files, run `dvc add {RAW.as_posix()}`."
        )


def _missing(name: str, has_remote: bool) -> str:
    push = f"In a clone that has it, check {name} out and run `dvc push {POINTER.as_posix()}`."
    if has_remote:
        return f"The data of {name} is neither in DVC's cache nor on its remote. {push}"
    return (
        f"The data of {name} is not in DVC's cache, and the project has no default remote. "
        f"Add one with `dvc remote add --default`. {push}"
    )
