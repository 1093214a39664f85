"""A candidate before it is fitted, and its record out of fold."""

from dataclasses import dataclass, field
from typing import Literal

from forewarn.core.arrays import Array

Family = Literal["baseline", "logistic", "tree", "forest", "xgboost", "rules"]


@dataclass(frozen=True)
class Recipe:
    """A model that has not been fitted yet."""

    name: str
    family: Family
    settings: dict[str, bool | int | float | str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """A recipe, cross-validated."""

    recipe: Recipe
    scores: Array  # out of fold, on the search sample; NaN for rows that no fold validates
    fold_precisions: Array  # average precision by fold

    @property
    def average_precision(self) -> float:
        """The mean over the folds."""
        return float(self.fold_precisions.mean())
