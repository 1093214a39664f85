"""What the stages that fit hand on. Light to import, unlike the code that makes it."""

from dataclasses import dataclass

from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.rivals import Signal
from forewarn.core.arrays import Array, Table
from forewarn.models.trials import Recipe, Trial

# The rows of the chronological table.
EARLIER, OUT_OF_FOLD = "fitted on earlier rows only", "out of fold"
OTHER_MACHINES = "fitted on earlier rows of other machines"


@dataclass(frozen=True)
class Comparison:
    """The untuned candidates, the best first, and what each kind of feature adds."""

    trials: list[Trial]
    table: Table
    ablation: Table
    ablation_folds: Table
    rows: int  # in the search sample


@dataclass(frozen=True)
class Selection:
    """The chosen model, and how it was chosen."""

    model: RiskModel  # all but its thresholds and alarm policy
    recipes: list[Recipe]
    average_precision: float
    risks: list[Array]  # out of fold on all training rows, for each variant of the model
    unseen_risk: Array  # the first of them, with the calibration left out of fold too
    raw_brier: float
    ranking: Table
    tuned: Table
    search: Table
    rows: int  # that the model was fitted on
    signals: list[Signal]  # on all training rows, for the limit that it is compared with


@dataclass(frozen=True)
class Backtest:
    """Either table is empty where its test does not apply."""

    chronological: Table
    nested: Table
