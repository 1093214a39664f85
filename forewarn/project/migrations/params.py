"""How the params of forewarn 0.1 become today's.

A new param needs no entry here, and neither does a new default: params_0_1.yaml holds the old
ones. A param that is renamed or removed, or a value that is respelt, needs one line.
"""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

RELEASED = Path(__file__).with_name("params_0_1.yaml")

# Old key: new key.
RENAMED: dict[str, str] = {}

# Old key: what settles it now, to follow "it is no longer a param: ".
REMOVED: dict[str, str] = {
    "health.smoothing": "the monitor watches several time scales at once",
    "health.own_baseline": "a machine's first readings count as far as they foretell later ones",
    "health.drifting": "the monitor finds the sensors that wander, and allows for it",
}

# Today's key: a function from a value to today's spelling. It leaves today's values as they are.
RESPELT: dict[str, Callable[[Any], Any]] = {}

# Today's key: it keeps its old default if the user has set one of these, which rely on it.
RELIED_ON_BY: dict[str, list[str]] = {
    "threshold.rule": ["threshold.min_recall", "threshold.confidence"],
    "health.method": [
        f"health.{key}"
        for key in ("components", "scale_on", "limits_on", "criterion", "max_mixture")
    ],
    "alarm.k": ["alarm.n"],
    "alarm.n": ["alarm.k"],
}


def dotted(tree: Any) -> dict[str, Any]:
    """The values of a params file by `section.key`. What has another shape is left out."""
    sections = tree.items() if isinstance(tree, dict) else []
    return {
        f"{name}.{key}": value
        for name, section in sections
        if isinstance(section, dict)
        for key, value in section.items()
    }


def put(tree: dict[str, Any], key: str, value: Any) -> None:
    """Set `section.key`, adding the section if it is missing."""
    section, _, name = key.partition(".")
    tree.setdefault(section, {})[name] = value


def with_todays_keys(tree: Any) -> Any:
    """A copy of a params file's content that means the same, as far as today's params can."""
    values, tree = dotted(tree), deepcopy(tree)
    for key, value in values.items():
        new_key = RENAMED.get(key, key)
        if new_key != key and new_key in values:
            continue  # both are set, and validation will name the old one
        if key in REMOVED or new_key != key:
            section, _, name = key.partition(".")
            del tree[section][name]
            if not tree[section]:
                del tree[section]
        if key not in REMOVED:
            put(tree, new_key, RESPELT[new_key](value) if new_key in RESPELT else value)
    return tree
