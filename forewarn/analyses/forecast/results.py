"""What the forecast stage hands to the report."""

from dataclasses import dataclass

from forewarn.core.arrays import Table


@dataclass(frozen=True)
class ForecastStudy:
    metrics: dict[str, float]
    signal: str
    limit: float
    model: str
    inputs: list[str]
    ahead: float  # in the clock's units, as are leads and slopes
    per: str  # what false warnings are counted per
    watched: float  # how many of those the held-out readings span
    windows: int
    coverage: float
    comparison: Table
    step_errors: Table
    elbow: Table
    states: Table
    clustered: Table
    warnings: Table  # ours, beside the simpler alarms
    events: Table
    replays: Table
