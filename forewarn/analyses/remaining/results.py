"""What the evaluation of remaining life leaves for the report and for a review."""

from dataclasses import dataclass
from typing import Literal

from forewarn.analyses.remaining.backtest import Backtest
from forewarn.analyses.remaining.plan import MaintenancePlan
from forewarn.analyses.remaining.survival import Weibull
from forewarn.core.arrays import Table

Basis = Literal["sensors", "sensors add nothing", "few failures", "trend"]


@dataclass(frozen=True)
class RemainingStudy:
    """Times in `metrics` and in the tables are in the unit of the scored columns."""

    metrics: dict[str, float]
    basis: Basis  # what the estimates rest on
    unit: float  # in clock units
    cap: float | None
    typical_life: float
    training_lives: dict[str, int]  # how many failed, were censored, and began unseen
    weibull: Weibull | None
    survival: Table  # by Kaplan-Meier: age, surviving
    comparison: Table  # of the models, out of fold
    # Held out, thinned: machine, life, time, age, left, failed, the scored columns and by_age.
    readings: Table
    failures: int  # of held-out lives
    stages: Table  # coverage in early, middle and late life
    errors: Table  # by the true life left
    trusted_within: float | None
    backtest: Backtest | None
    revised_every: float  # in clock units
    plan: MaintenancePlan
