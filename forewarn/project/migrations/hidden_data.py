"""In forewarn 0.1 a project's .gitignore hid data/raw.dvc from DVC, so it was never updated."""

from pathlib import Path

from forewarn.core.outputs import RAW
from forewarn.project.git import git
from forewarn.project.params_file import read_yaml
from forewarn.project.raw_data import POINTER, pointed_digest
from forewarn.project.template import HIDING_PATTERN


def is_hidden(folder: Path) -> bool:
    """Whether this project's .gitignore still hides the pointer."""
    path = folder / ".gitignore"
    return path.exists() and bool(HIDING_PATTERN.search(path.read_text("latin-1")))


def true_digest(project: Path, commit: str, copy: Path) -> str:
    """The data of a commit with a hidden pointer, which is exported in `copy`.

    `dvc repro` noted new data in dvc.lock alone, and `dvc add` in the pointer alone. Where the two
    disagree, the later note is right.
    """
    pointed, lock = pointed_digest(copy), copy / "dvc.lock"
    stages = read_yaml(lock).get("stages", {}) if lock.exists() else {}
    inputs = {dep["path"]: dep["md5"] for dep in stages.get("ingest", {}).get("deps", [])}
    locked = inputs.get(RAW.as_posix(), pointed)
    if locked == pointed:
        return pointed
    pointed_at, locked_at = (
        git(project, "log", "-1", "--format=%H", f"-S{digest}", commit, "--", name) or commit
        for digest, name in [(pointed, POINTER.as_posix()), (locked, lock.name)]
    )
    lock_is_later = git(project, "merge-base", "--is-ancestor", pointed_at, locked_at) is not None
    return locked if lock_is_later else pointed
