"""The layout that today's classes would store, in the notation of docs/bundle-format.yaml."""

import dataclasses
import enum
import types
import typing

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from forewarn.analyses import analyses
from forewarn.bundle.bundle import Bundle
from forewarn.core.arrays import Array, Blob, Table

PLAIN = {
    bool: "bool",
    int: "int",
    float: "float",
    str: "text",
    type(None): "null",
    typing.Any: "any",
}
MEMBERS = {Array: "array", Blob: "trees", Table: "table"}


def stored_layout():
    """Each record's fields and their types, by the record's name."""
    records = {}
    parts = {name: each.model_type() for name, each in analyses().items() if each.model_type()}
    content = _fields(Bundle, records)
    del content["models"]
    parts = {name: _written(kind, records) for name, kind in parts.items()}
    named = {_name(kind): fields for kind, fields in records.items()}
    assert len(named) == len(records), "two stored classes share a name"
    return {"content": content, "parts": parts, "records": dict(sorted(named.items()))}


def _fields(kind, records):
    hints = typing.get_type_hints(kind, include_extras=True)
    names = kind.model_fields if issubclass(kind, BaseModel) else _names(kind)
    return {_key(name, hints[name]): _written(hints[name], records) for name in names}


def _names(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return kind._fields


def _key(name, hint):
    notes = [note for note in getattr(hint, "__metadata__", []) if isinstance(note, FieldInfo)]
    return next((note.alias for note in notes if note.alias), name)


def _written(kind, records):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in MEMBERS:
        return MEMBERS[kind]
    if origin is typing.Annotated:
        return _written(arguments[0], records)
    if (origin or kind) in PLAIN:
        return PLAIN[origin or kind]
    if origin is typing.Literal:
        return " | ".join(f'"{value}"' for value in arguments)
    if origin:
        inner = ["..." if each is ... else _written(each, records) for each in arguments]
        if origin in (typing.Union, types.UnionType):
            return " | ".join(dict.fromkeys(inner))
        return f"{'map' if origin is dict else 'list'}({', '.join(inner)})"
    if issubclass(kind, enum.Enum):
        return " | ".join(f'"{member.value}"' for member in kind)
    if kind not in records:
        records[kind] = {}
        records[kind] = _fields(kind, records)
    return _name(kind)


def _name(kind):
    package = kind.__module__.removeprefix("forewarn.").removeprefix("analyses.").split(".")[0]
    return f"{package}.{kind.__name__}"
