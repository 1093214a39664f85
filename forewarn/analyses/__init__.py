"""The questions that forewarn answers. The bundle, report and review loop over this one list."""

from importlib import import_module

from forewarn.analyses.base import Analysis

# Each module defines ANALYSIS. A model sees the scores of those before it.
MODULES = [
    "forewarn.analyses.risk.analysis",
    "forewarn.analyses.health.analysis",
    "forewarn.analyses.remaining.analysis",
    "forewarn.analyses.forecast.analysis",
    "forewarn.analyses.structure.analysis",
]


def analyses() -> dict[str, Analysis]:
    """By name, in order."""
    found = (import_module(module).ANALYSIS for module in MODULES)
    return {analysis.name: analysis for analysis in found}
