"""params.yaml in today's layout and with today's defaults, keeping all that is the user's."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from forewarn.core.errors import ForewarnError
from forewarn.project.migrations import params as migration
from forewarn.project.migrations.params import dotted
from forewarn.project.params_file import parse_params, read_yaml, render_params
from forewarn.project.template import PARAMS_HEADING


def upgraded_params(path: Path, released: bool) -> tuple[str, list[str]]:
    """The file's new text, and what to tell the user. `released` if forewarn 0.1 wrote it.

    Every param is written out, because `dvc exp run -S` can set no other.
    """
    written, text = read_yaml(path), path.read_text("utf-8-sig")
    tree, said = migration.with_todays_keys(written), _changed_keys(dotted(written))
    if released:
        said += _move_defaults(tree)
    params = parse_params(tree)
    if tree == written and dotted(params.model_dump()).keys() <= dotted(written).keys():
        return text, said
    shipped = render_params(params, PARAMS_HEADING) + migration.RELEASED.read_text("utf-8")
    notes = _users_comments(text, shipped, list(dotted(params.model_dump(exclude={"custom"}))))
    return render_params(params, PARAMS_HEADING, notes), said


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _changed_keys(values: dict[str, Any]) -> list[str]:
    renamed = [f"{old} is now {new}." for old, new in migration.RENAMED.items() if old in values]
    removed = [
        f"{key} (it was {_shown(values[key])}) is no longer a param: {reason}."
        for key, reason in migration.REMOVED.items()
        if key in values
    ]
    return renamed + removed


def _move_defaults(tree: dict[str, Any]) -> list[str]:
    """0.1 wrote every default out, so a value that equals it was not the user's choice."""
    released = migration.with_todays_keys(read_yaml(migration.RELEASED))
    old = dotted(released)
    new = dotted(parse_params({"data": {"path": "", "sensors": ["any"]}}).model_dump())
    values, said = dotted(tree), []
    chosen = {key for key, value in values.items() if value != old.get(key)}
    for key, value in values.items():
        if key in chosen or key in ("data.path", "data.sensors") or new.get(key, value) == value:
            continue
        if not chosen.intersection(migration.RELIED_ON_BY.get(key, [])):
            migration.put(tree, key, new[key])
            if _is_valid(tree):
                said.append(f"{key} had the old default, {_shown(value)}. Now: {_shown(new[key])}.")
                continue
            migration.put(tree, key, value)
        said.append(
            f"{key} stays {_shown(value)}, to suit your other params. "
            f"The default is now {_shown(new[key])}."
        )
    return said


def _is_valid(tree: dict[str, Any]) -> bool:
    try:
        parse_params(tree)
    except ForewarnError:
        return False
    return True


def _users_comments(text: str, shipped: str, todays_keys: list[str]) -> dict[str, str]:
    """By key: the comments beside or above it that forewarn did not write."""
    yaml = YAML(typ="safe", pure=True)
    outside_values = list(text)  # a # within a value starts no comment
    for token in yaml.scan(text):
        span = slice(token.start_mark.index, token.end_mark.index)
        outside_values[span] = re.sub(r"#", " ", text[span])
    keys = {
        key.start_mark.line: migration.RENAMED.get(name, name)
        for section, entries in yaml.compose(text).value
        if entries.id == "mapping"
        for key, _ in entries.value
        for name in [f"{section.value}.{key.value}"]
    }
    keys = {line: key for line, key in keys.items() if key in todays_keys}
    ours = {comment.strip() for comment in re.findall(r"#(.*)", shipped)}
    found: dict[str, list[str]] = defaultdict(list)
    for number, line in enumerate("".join(outside_values).split("\n")):
        before, _, comment = line.partition("#")
        remarks = [part.strip() for part in comment.split("#")]
        if comment.strip() in ours or not (kept := [r for r in remarks if r and r not in ours]):
            continue
        if before.strip():
            owner = max((at for at in keys if at <= number), default=min(keys))
        else:
            owner = min((at for at in keys if at > number), default=max(keys))
        found[keys[owner]] += kept
    return {key: "; ".join(comments) for key, comments in found.items()}
