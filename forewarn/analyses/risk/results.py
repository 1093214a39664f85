"""What the stages that fit hand on. Light to import, unlike the code that makes it."""

from dataclasses import dataclass

from forewarn.analyses.risk.model import RiskModel
from forewarn.core.arrays import Array, Table
from forewarn.models.trials import Recipe, Trial


@dataclass(frozen=True)
class Comparison:
    trials: list[Trial]
    table: Table
    ablation: Table
    ablation_folds: Table
    rows: int  # in the search sample


@dataclass(frozen=True)
class Selection:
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


@dataclass(frozen=True)
class Backtest:
    """Either table is empty where its test does not apply."""

    chronological: Table
    nested: Table
