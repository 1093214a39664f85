"""Format 1, as released with 0.1.0, turned into today's. No other code knows that format."""

from forewarn.bundle.format_1 import forecast, health, risk, shared
from forewarn.core.archive import Tree

_PARTS = {
    "risk": ("risk", risk.migrate),
    "health": ("health", health.migrate),
    "forecaster": ("forecast", forecast.migrate),
}


def migrate(manifest: Tree) -> Tree:
    """Each part's migration is given the part, and the bundle's whole content."""
    old = manifest["content"]
    parts = {name: migrate(old[key], old) for key, (name, migrate) in _PARTS.items() if old[key]}
    unknown = {key: old[key] for key in old.keys() - _PARTS.keys() - shared.KEYS}
    return {"content": shared.migrate(old), "parts": parts | unknown}
