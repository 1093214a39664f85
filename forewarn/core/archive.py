"""Dataclasses on disk, as data: a zip of one JSON manifest and the arrays that it names.

Stage results, live state and the model bundle all use it. In between stands a *tree* of dicts,
lists, numbers, arrays and tables, on which migrations work. Reading builds only the type that the
caller asks for, so a file cannot run code; equal contents give equal bytes.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import IO, Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from forewarn.core.errors import ForewarnError, UnsupportedError
from forewarn.core.files import atomic

T = TypeVar("T")
Tree = Any

FORMAT = 2
MANIFEST = "manifest.json"
_MANIFEST_BYTES = 2**26
_SMALL_BYTES = 2**26  # what any archive may unpack to ...
_MOST_COMPRESSION = 30  # ... beyond so many times its own size


def _new_adapter(kind: Any) -> TypeAdapter[Any]:
    # In a tuple, because a bare dataclass takes no configuration.
    return TypeAdapter(tuple[kind], config=ConfigDict(extra="forbid"))


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(_new_adapter)


def to_tree(content: object, kind: Any = None) -> Tree:
    """A dataclass, or any value of type `kind`, as a tree."""
    return _adapter(kind or type(content)).dump_python((content,), warnings=False, by_alias=True)[0]


def from_tree(tree: Tree, kind: type[T]) -> T:
    """Raises `ValueError` for a tree that lacks a field or has an unknown one."""
    return _adapter(kind).validate_python((tree,))[0]


def save(path: Path | str, content: object) -> None:
    """Writes a dataclass, whole or not at all."""
    write_manifest(path, {"kind": type(content).__name__, "content": to_tree(content)})


def save_skipped(path: Path | str, reason: str) -> None:
    """An empty result. Loading it raises the reason again, so later stages skip as well."""
    write_manifest(path, {"skipped": reason})


def load(path: Path | str, kind: type[T]) -> T:
    """What `save` wrote with this version of forewarn."""
    with reading(path, kind.__name__.lower()):
        manifest = read_manifest(path)
        if manifest["format"] < FORMAT:
            raise ForewarnError(f"{path} is from an older forewarn. Rebuild it with `dvc repro`.")
        return from_tree(manifest["content"], kind)


def load_or_reason(path: Path | str, kind: type[T]) -> T | str:
    """A stage's result, or why the stage was skipped."""
    try:
        return load(path, kind)
    except UnsupportedError as reason:
        return str(reason)


def load_if_made(path: Path | str, kind: type[T]) -> T | None:
    """A stage's result, or None if the stage was skipped."""
    result = load_or_reason(path, kind)
    return None if isinstance(result, str) else result


def to_bytes(content: object, kind: Any = None) -> bytes:
    """As `save`, for storing in a database."""
    _write(buffer := io.BytesIO(), {"content": to_tree(content, kind)}, zipfile.ZIP_STORED)
    return buffer.getvalue()


def from_bytes(raw: bytes, kind: type[T]) -> T:
    """What `to_bytes` gave. Call it within `reading`."""
    return from_tree(_read(io.BytesIO(raw), len(raw), "The stored state")["content"], kind)


@contextmanager
def reading(path: Path | str, what: str) -> Iterator[None]:
    """Turns whatever goes wrong with a stored file into one message."""
    try:
        yield
    except (
        zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, TypeError, ValueError,
        AttributeError, MemoryError,
    ) as error:  # fmt: skip
        problems = error.errors() if isinstance(error, ValidationError) else []
        for problem in problems:
            if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                raise ForewarnError(
                    f"{path} holds '{problem['loc'][-1]}', which this forewarn does not know. "
                    "Upgrade forewarn."
                ) from error
        raise ForewarnError(
            f"{path} is damaged, or is not a forewarn {what} file. "
            "Copy it again, or rebuild it with `dvc repro`."
        ) from error


def write_manifest(path: Path | str, manifest: dict[str, Tree], compress: bool = False) -> None:
    """Arrays, tables and bytes within it become members of their own."""
    with atomic(path) as partial:
        _write(partial, manifest, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED)


def read_manifest(path: Path | str) -> dict[str, Tree]:
    """Of any format so far, with its members in their places. Call it within `reading`."""
    return _read(path, Path(path).stat().st_size, str(path))


def _member_name(raw: bytes, suffix: str) -> str:
    return f"{sha256(raw).hexdigest()[:16]}.{suffix}"


def _write(target: Path | IO[bytes], manifest: dict[str, Tree], method: int) -> None:
    members: dict[str, bytes] = {}

    def attach(value: Any) -> Any:
        if isinstance(value, bytes):
            raw, suffix = value, "ubj"
        elif hasattr(value, "to_parquet"):
            raw, suffix = value.to_parquet(), "parquet"
        elif not value.shape:
            return value.item()
        else:
            import numpy as np

            np.save(buffer := io.BytesIO(), np.asarray(value, order="C"), allow_pickle=False)
            raw, suffix = buffer.getvalue(), "npy"
        members[name := _member_name(raw, suffix)] = raw
        return name

    text = json.dumps({"format": FORMAT, **manifest}, indent=1, default=attach)
    with zipfile.ZipFile(target, "w") as archive:
        for name, raw in {MANIFEST: text.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), raw, method, compresslevel=1)


def _read(source: Path | str | IO[bytes], size: int, name: str) -> dict[str, Tree]:
    with zipfile.ZipFile(source) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        unpacked = sum(sizes.values())
        if unpacked > _SMALL_BYTES + _MOST_COMPRESSION * size or sizes[MANIFEST] > _MANIFEST_BYTES:
            raise ForewarnError(
                f"{name} unpacks to {unpacked / 2**20:,.0f} MB, far more than forewarn writes. "
                "Copy it again."
            )

        def read(member: str) -> bytes:
            with archive.open(member) as file:
                return file.read(sizes[member])  # whatever more it would unpack to

        @cache
        def member(name: str) -> Any:
            raw, suffix = read(name), name.rpartition(".")[2]
            if _member_name(raw, suffix) != name:
                raise ValueError(f"{name} was changed")
            return _decoded(raw, suffix)

        def resolved(tree: Tree) -> Tree:
            if isinstance(tree, dict):
                return {key: resolved(value) for key, value in tree.items()}
            if isinstance(tree, list):
                return list(map(resolved, tree))
            is_member = isinstance(tree, str) and tree in sizes and tree != MANIFEST
            return member(tree) if is_member else tree

        manifest = json.loads(read(MANIFEST))
        if manifest["format"] > FORMAT:
            raise ForewarnError(
                f"{name} has format {manifest['format']}, and this forewarn reads up to "
                f"{FORMAT}. Upgrade forewarn."
            )
        if "skipped" in manifest:
            raise UnsupportedError(manifest["skipped"])
        return resolved(manifest)


def _decoded(raw: bytes, suffix: str) -> Any:
    # Imported late, so that a stage which only learns that it is skipped ends at once.
    if suffix == "npy":
        import numpy as np

        return np.load(io.BytesIO(raw), allow_pickle=False)
    if suffix == "parquet":
        import pandas as pd

        return pd.read_parquet(io.BytesIO(raw))
    return raw
