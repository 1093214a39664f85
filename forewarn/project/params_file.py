"""Reading and writing params.yaml."""

import io
import logging
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, create_model
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from forewarn.analyses import analyses
from forewarn.core.errors import ForewarnError, suggestion
from forewarn.core.params import Params, Section
from forewarn.project.migrations import params as migration

PARAMS = Path("params.yaml")
_DIVIDER = "# ---- The rest suits most data as it is. ----\n"
_COMMENT_COLUMN = 30
_INLINE_WIDTH = 48

log = logging.getLogger(__name__)


def read_yaml(path: Path) -> Any:
    """Plain data only. A mistake in the file is named by its line."""
    try:
        # YAML 1.2 in UTF-8, as DVC reads it
        return YAML(typ="safe", pure=True).load(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ForewarnError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", "it holds a control character")
        raise ForewarnError(
            f"{path}{place}: {problem}. Check the indentation, and quote text that holds "
            "brackets, colons or backticks."
        ) from error


def load_params(path: Path = PARAMS) -> Params:
    """A params file of this release or an earlier one."""
    tree = read_yaml(path)
    for key in sorted(migration.REMOVED.keys() & migration.dotted(tree).keys()):
        log.warning("%s is no longer a param: %s. Delete it.", key, migration.REMOVED[key])
    return parse_params(migration.with_todays_keys(tree), str(path))


def parse_params(tree: Any, source: str = "params.yaml") -> Params:
    """Check a params file's content. `source` names it in the message."""
    try:
        return params_type().model_validate(tree)
    except ValidationError as error:
        # A misspelt key is also a missing one; the spelling is the better message.
        first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        raise ForewarnError(f"{source}: {_explain(first)}") from error


def params_type() -> type[Params]:
    """The shared sections together with those of every analysis."""
    declared = [item for analysis in analyses().values() for item in analysis.sections.items()]
    return _with_sections(tuple(declared))


@cache
def _with_sections(sections: tuple[tuple[str, type[Section]], ...]) -> type[Params]:
    fields: dict[str, Any] = {name: (kind, Field(default_factory=kind)) for name, kind in sections}
    return create_model("Params", __base__=Params, **fields)


def _sections() -> dict[str, type[Section]]:
    fields: dict[str, Any] = params_type().model_fields
    return {name: field.annotation for name, field in fields.items() if name != "custom"}


def _to_check(params: Params) -> list[str]:
    """The sections that say what this user asks, and then those that say what the data is."""
    labelled = any(params.label.model_dump().values())
    wanted = {
        "forecast": params.forecast.signal,
        "label": True,
        "threshold": labelled,
        "data": True,
        "log": params.label.log,
        "features": True,
    }
    return [name for name, applies in wanted.items() if applies]


def _explain(problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"][:2]) or "the file"
    if problem["type"] == "extra_forbidden":
        keys = [
            f"{name}.{field}" for name, kind in _sections().items() for field in kind.model_fields
        ]
        moved = [known for known in keys if known.endswith(f".{problem['loc'][-1]}")]
        nearby = suggestion(key, moved) or suggestion(key, keys if "." in key else _sections())
        return f"'{key}' is not a param.{nearby}"
    if problem["type"] == "missing":
        return f"'{key}' is missing. Add it."
    if problem["type"] == "model_type":
        return f"{key} must hold indented `key: value` lines."
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if isinstance(problem["input"], dict):
        return f"{key}: {reason}."
    return f"{key} cannot be {problem['input']!r}: {reason}."


def render_params(params: Params, heading: str = "", notes: Mapping[str, str] | None = None) -> str:
    """Every param written out, as `dvc exp run -S` needs, with its meaning or a note beside it."""
    parts = ["".join(f"# {line}\n" for line in heading.splitlines())]
    kinds, first = _sections(), _to_check(params)
    for position, name in enumerate(dict.fromkeys([*first, *kinds])):
        if position == len(first):
            parts.append(_DIVIDER)
        kind, section, values = kinds[name], CommentedMap(), getattr(params, name).model_dump()
        if name == "data":  # a long list would push the other columns off the first screen
            values["sensors"] = values.pop("sensors")
        for key, value in values.items():
            section[key] = _styled(value)
            meaning = (notes or {}).get(f"{name}.{key}", kind.model_fields[key].description)
            section.yaml_add_eol_comment(" ".join(str(meaning).split()), key, _COMMENT_COLUMN)
        parts.append(f"# {kind.__doc__}\n{dumped({name: section})}")
    if params.custom:
        parts.append(dumped({"custom": params.custom}))
    return "\n".join(filter(None, parts))


def _styled(value: Any) -> Any:
    if isinstance(value, dict):
        return CommentedMap({key: _styled(item) for key, item in value.items()})
    if isinstance(value, list):
        items = CommentedSeq(_styled(item) for item in value)
        if len(str(value)) <= _INLINE_WIDTH:
            items.fa.set_flow_style()
        return items
    return int(value) if isinstance(value, float) and value.is_integer() else value


def round_trip() -> YAML:
    """Keeps comments and order."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4_096, True
    yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    return yaml


def dumped(tree: Any) -> str:
    """As YAML text."""
    round_trip().dump(tree, text := io.StringIO())
    return text.getvalue()
