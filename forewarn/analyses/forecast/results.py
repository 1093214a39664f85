"""What the forecast stage hands to the report and to a review."""

from dataclasses import dataclass

from forewarn.analyses.forecast.warning import Triggers
from forewarn.core.arrays import Table

COVERAGE = 0.9  # of the forecast's interval
EARLY_WARNING, LEVEL_ALARM = "Early warning", "Level alarm"


@dataclass(frozen=True)
class Learned:
    """What the training rows showed. Values are in the signal's own unit and direction."""

    windows: int
    comparison: Table
    step_errors: Table  # on the one fold that every model was tried on
    elbow: Table
    states: Table
    clustered: Table
    rival_level: float  # the lowest with no more false warnings than ours, out of fold
    rehearsed: Table  # the warning and that level alarm, out of fold
    groups: Table  # the warning's and the forecast's out-of-fold totals, by machine or block


@dataclass(frozen=True)
class ForecastStudy:
    """The held-out rows' results. Times, leads and slopes are in the clock's units."""

    metrics: dict[str, float]
    signal: str
    limit: float
    sign: float  # -1 if the limit lies below the signal
    model: str
    inputs: list[str]
    triggers: Triggers  # its level is turned
    ahead: float
    horizon: float
    readings: int  # held out
    watched: float  # the time that those at which a warning can be false stand for
    coverage: float
    warnings: Table  # ours, beside the level alarm
    events: Table
    replays: Table
    learned: Learned
