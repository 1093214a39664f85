"""Predictive maintenance as a DVC pipeline."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from forewarn.core.errors import ForewarnError
    from forewarn.models.rules import RuleListClassifier
    from forewarn.service.api import Model, Monitor, load

__version__ = "0.2.0"
__all__ = ["ForewarnError", "Model", "Monitor", "RuleListClassifier", "load"]

_HOMES = {
    "ForewarnError": "core.errors",
    "Model": "service.api",
    "Monitor": "service.api",
    "RuleListClassifier": "models.rules",
    "load": "service.api",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that no stage or command pays for libraries it does not need.
    if name not in _HOMES:
        raise AttributeError(f"module 'forewarn' has no attribute {name!r}")
    return getattr(import_module(f"forewarn.{_HOMES[name]}"), name)
