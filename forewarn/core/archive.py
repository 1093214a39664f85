"""Dataclasses on disk, as data: a zip of one JSON manifest and the arrays that it names.

Stage results, the monitor's state and the model bundle all use it. Reading builds only the type
that the caller asks for, so a file cannot run code; equal contents give equal bytes.
"""

import json
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from pydantic import GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema

from forewarn.core import limits
from forewarn.core.errors import ForewarnError, UnsupportedError
from forewarn.core.files import atomic

T = TypeVar("T")

FORMAT = 1
MANIFEST = "manifest.json"
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def attached(
    suffix: str, encode: Callable[[Any], bytes], decode: Callable[[bytes], Any]
) -> GetPydanticSchema:
    """An annotation for values stored beside the manifest, which holds only their file name."""

    def name_of(raw: bytes) -> str:
        return f"{sha256(raw).hexdigest()[:16]}.{suffix}"

    def store(value: Any, info: Any) -> str:
        raw = encode(value)
        info.context[name := name_of(raw)] = raw
        return name

    def fetch(name: str, info: Any) -> Any:
        if name_of(raw := info.context.read(name)) != name:
            raise ValueError(f"{name} was changed")
        return decode(raw)

    schema = core_schema.with_info_plain_validator_function(
        fetch,
        serialization=core_schema.plain_serializer_function_ser_schema(store, info_arg=True),
    )
    return GetPydanticSchema(lambda *_: schema)


def save(path: Path | str, content: object, compress: bool = False) -> None:
    members: dict[str, bytes] = {}
    fields = _adapter(type(content)).dump_python(content, context=members, warnings=False)
    _write(path, {"kind": type(content).__name__, "content": fields}, members, compress)


def save_skipped(path: Path | str, reason: str) -> None:
    """An empty result. Loading it raises the reason again, so later stages skip as well."""
    _write(path, {"skipped": reason}, {}, compress=False)


def _write(
    path: Path | str, manifest: dict[str, Any], members: dict[str, bytes], compress: bool
) -> None:
    text = json.dumps({"format": FORMAT, **manifest}, indent=1, default=lambda value: value.item())
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, raw in {MANIFEST: text.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), raw, method, compresslevel=1)


def load(path: Path | str, kind: type[T]) -> T:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            limits.require_within(size, limits.BUNDLE_BYTES, f"bytes in {path}", "Check the file.")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise ForewarnError(
                    f"{path} has format {manifest['format']}, and this forewarn reads up to "
                    f"{FORMAT}. Upgrade forewarn."
                )
            if "skipped" in manifest:
                raise UnsupportedError(manifest["skipped"])
            return _adapter(kind).validate_python(manifest["content"], context=archive)
    except (
        zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, TypeError, ValueError
    ) as error:  # fmt: skip
        raise ForewarnError(
            f"{path} is damaged, or is not a forewarn {kind.__name__.lower()} file. "
            "Copy it again, or rebuild it with `dvc repro`."
        ) from error


def load_or_reason(path: Path | str, kind: type[T]) -> T | str:
    """A stage's result, or why the stage was skipped."""
    try:
        return load(path, kind)
    except UnsupportedError as reason:
        return str(reason)


def load_if_made(path: Path | str, kind: type[T]) -> T | None:
    result = load_or_reason(path, kind)
    return None if isinstance(result, str) else result
