"""A project's raw data under DVC: which version a folder names, and bringing a version back."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from forewarn.core.errors import ForewarnError
from forewarn.core.files import write_text
from forewarn.core.outputs import RAW
from forewarn.project.params_file import dumped, read_yaml

POINTER = Path("data/raw.dvc")


def pointed_digest(folder: Path) -> str:
    """DVC's digest of the data that this folder's pointer names."""
    try:
        return str(read_yaml(folder / POINTER)["outs"][0]["md5"])
    except (KeyError, IndexError, TypeError) as error:
        raise ForewarnError(f"{POINTER} names no data. Run `dvc add {RAW.as_posix()}`.") from error


def storage_of(project: Path) -> dict[str, Any]:
    """The project's cache and remotes as DVC settings, with paths that hold from anywhere."""
    from dvc.config import Config

    config = Config(str(project.resolve() / ".dvc"))
    cache = Path(config["cache"].get("dir") or project / ".dvc/cache").resolve()
    remotes = {
        name: {key: str(value) if isinstance(value, str) else value for key, value in keys.items()}
        for name, keys in config["remote"].items()
    }
    core = {"remote": config["core"]["remote"]} if "remote" in config["core"] else {}
    return {"core": core, "cache": {"dir": cache.as_posix()}, "remote": remotes}


@contextmanager
def _opened(copy: Path, storage: dict[str, Any]) -> Iterator[Any]:
    """In this process, so that the remotes' credentials are never written into the copy."""
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.ERROR)  # it would write into the review
    with Repo(str(copy), config=storage) as repo:
        yield repo


def record(copy: Path, storage: dict[str, Any]) -> str:
    """Put the data that lies in `copy` into the cache, point to it, and return its digest."""
    with _opened(copy, storage) as repo:
        repo.add(str(copy / RAW))
    return pointed_digest(copy)


def restore(copy: Path, digest: str, storage: dict[str, Any]) -> bool:
    """Put this version in `copy`, from the cache or else the remote. False if neither has it."""
    write_text(copy / POINTER, dumped({"outs": [{"md5": digest, "hash": "md5", "path": RAW.name}]}))
    return _check_out(copy, [str(copy / POINTER)], storage)


def restore_results(copy: Path, stages: list[str], storage: dict[str, Any]) -> None:
    """Bring what can be had of the outputs up to `stages`. DVC will compute the rest."""
    with suppress(ForewarnError):
        _check_out(copy, [f"{copy / 'dvc.yaml'}:{stage}" for stage in stages], storage)


def _check_out(copy: Path, targets: list[str], storage: dict[str, Any]) -> bool:
    from dvc.exceptions import CheckoutError, DvcException

    with _opened(copy, storage) as repo:
        for bring in [repo.checkout, repo.pull] if storage["core"] else [repo.checkout]:
            try:
                bring(targets, with_deps=True, force=True)
            except CheckoutError:
                continue
            except DvcException as error:
                raise ForewarnError(f"DVC could not fetch the data: {error}") from error
            return True
    return False
