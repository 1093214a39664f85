"""A scikit-learn classifier that learns operating limits as a short list of rules."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from forewarn.core.arrays import Array
from forewarn.models.feature import Feature
from forewarn.models.linear import fit_piecewise_logistic
from forewarn.models.predictors import Rule, first_rule, ruled_scores
from forewarn.models.rule_search import Search


class RuleListClassifier(ClassifierMixin, BaseEstimator):
    """An ordered list of rules, each with its own failure rate, and a smooth model for the rest.

    Parameters
    ----------
    max_rules : the longest list.
    max_conditions : conditions in one rule.
    min_rate : a region that fails less often than this is left to the smooth model.
    beam_width : partial rules kept at each step of the search.

    Attributes
    ----------
    rules_ : the rules, near-certain ones first. A row takes the rate of the first that it meets.
    """

    def __init__(
        self,
        max_rules: int = 12,
        max_conditions: int = 3,
        min_rate: float = 0.3,
        beam_width: int = 8,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.min_rate = min_rate
        self.beam_width = beam_width

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, *, class_factor: tuple[float, float] = (1, 1)) -> Self:
        """Learn the rules from `X` (rows × columns, NaN where missing) and two classes in `y`.

        If the classes were sampled, `class_factor` says how many real rows each healthy and each
        failed row stands for. Weights for single rows are refused: the search counts rows as
        evidence, and a weight would pass for rows that were never seen.
        """
        check_scalar(self.max_rules, "max_rules", Integral, min_val=0)
        check_scalar(self.max_conditions, "max_conditions", Integral, min_val=1)
        check_scalar(self.beam_width, "beam_width", Integral, min_val=1)
        if not (isinstance(self.min_rate, int | float) and 0 <= self.min_rate <= 1):
            raise ValueError(f"min_rate must be a fraction from 0 to 1, not {self.min_rate!r}.")
        if np.shape(class_factor) != (2,) or not all(0 < size < np.inf for size in class_factor):
            raise ValueError("class_factor must be two positive numbers: (healthy, failed).")
        inputs, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported; y has {len(self.classes_)} class(es)."
            )
        failed = y == self.classes_[1]
        weight = np.take(class_factor, failed.astype(int))
        search = Search(inputs, failed, self.max_conditions, self.beam_width, self.min_rate)
        rules = _rated([Rule(box) for box in search.boxes(self.max_rules)], inputs, failed, weight)
        rules = _rated(sorted(rules, key=lambda rule: -rule.rate), inputs, failed, weight)
        self.rules_ = [rule for rule in rules if rule.rows]
        rest = first_rule(self.rules_, inputs) < 0
        self.rest_, sizes = fit_piecewise_logistic(inputs[rest], failed[rest], weight[rest])
        self.feature_importances_ = self._importances(
            sizes, inputs[rest], failed[rest], weight[rest]
        )
        return self

    def _importances(self, sizes: Array, rest: Array, failed: Array, weight: Array) -> Array:
        """Each column's share of the log-likelihood that the failures gain over one flat rate."""
        flat = (weight @ failed + 0.5) / (weight.sum() + 1)
        gained = max(weight[failed] @ np.log(self.rest_.scores(rest[failed]) / flat), 0)
        shares = np.zeros(self.n_features_in_)
        np.add.at(shares, self.rest_.encoding.columns, gained * sizes / (sizes.sum() or 1))
        for rule in self.rules_:
            gained = rule.failures * max(np.log(rule.rate / flat), 0)
            for condition in rule.conditions:
                shares[condition.column] += gained / len(rule.conditions)
        return shares / (shares.sum() or 1)

    def predict_proba(self, X: Any) -> Array:
        """Rows × `classes_`."""
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        risk = ruled_scores(self.rules_, inputs, self.rest_.scores(inputs))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> Array:
        """The likelier class of each row."""
        likely = self.predict_proba(X)[:, 1] > 0.5
        return self.classes_[likely.astype(int)]

    def describe(self) -> list[str]:
        """The rules as text, in the columns' names."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        return [rule.text([Feature(name, "raw", name) for name in names]) for rule in self.rules_]


def _rated(rules: list[Rule], inputs: Array, failed: Array, weight: Array) -> list[Rule]:
    met = first_rule(rules, inputs) + 1
    rows, failures = (np.bincount(met, w, len(rules) + 1)[1:] for w in (weight, weight * failed))
    rates = (failures + 0.5) / (rows + 1)
    return [
        Rule(rule.conditions, *map(float, counts))
        for rule, *counts in zip(rules, rates, rows, failures, strict=True)
    ]
