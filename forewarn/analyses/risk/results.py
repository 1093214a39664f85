"""What the stages that fit hand on. Light to import, unlike the code that makes it."""

from dataclasses import dataclass, field
from typing import Literal

from forewarn.analyses.risk.model import RiskModel
from forewarn.core.arrays import Array, Table

Family = Literal["baseline", "logistic", "tree", "forest", "xgboost", "rules"]


@dataclass(frozen=True)
class Recipe:
    """A model that has not been fitted yet."""

    name: str
    family: Family
    settings: dict[str, bool | int | float | str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    scores: Array  # out of fold, on the search sample; NaN for rows that no fold validates
    fold_precisions: Array  # average precision by fold

    @property
    def average_precision(self) -> float:
        return float(self.fold_precisions.mean())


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
