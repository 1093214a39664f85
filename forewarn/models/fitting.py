"""From a recipe to a fitted model, and from that to a frozen one. One class for each family."""

import warnings
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np
import xgboost
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeClassifier

from forewarn.core.arrays import Array, mean_and_scale
from forewarn.models import tree_conversion as convert
from forewarn.models.linear import lasso_logistic, ridge_logistic
from forewarn.models.predictors import Condition, Encoding, Linear, Member, RuleList, Trees
from forewarn.models.problem import Sample
from forewarn.models.rules import RuleListClassifier
from forewarn.models.trials import Family, Recipe

_CELLS_PER_TREE = 25_000  # rows drawn × inputs tried at a split, which bounds a forest's cost
_SEEDS = np.iinfo(np.int32).max
_OUTLIERS = 0.001  # the share of rows in each tail
_MANY_INPUTS = 20  # beyond them, boosting spends most of its time on fine bins
_SEVERAL_OUTPUTS = {"max_depth": 3, "learning_rate": 0.15, "colsample_bytree": 0.5, "max_bin": 64}
_SEVERAL_OUTPUTS_ROUNDS = 50

warnings.filterwarnings("ignore", category=ConvergenceWarning)  # CV shows what it costs


class Fitted:
    """Fits when it is made. `settings` are the recipe's."""

    def __init__(self, sample: Sample, seed: int, settings: dict[str, Any]) -> None:
        self.encoding = sample.encoding
        self._fit(sample, seed, **settings)

    def _fit(self, sample: Sample, seed: int, **settings: Any) -> None:
        raise NotImplementedError

    def frozen(self) -> Member:
        """As plain data, which needs no fitting library."""
        raise NotImplementedError

    def importance(self) -> Array:
        """The model's own measure for each encoded input."""
        raise NotImplementedError

    def scores(self, features: Array) -> Array:
        """For each row of features, a score in [0, 1]."""
        return self.frozen().scores(features)


class _Baseline(Fitted):
    bounds: Array | None = None

    def _fit(self, sample: Sample, seed: int, **settings: Any) -> None:
        rate = np.average(sample.label, weights=sample.weight)
        self.weights = self.sizes = np.zeros(sample.inputs.shape[1])
        self.bias = float(np.log(rate / (1 - rate)))

    def frozen(self) -> Member:
        return Linear(self.encoding, self.weights, self.bias, self.bounds)

    def importance(self) -> Array:
        return self.sizes


class _Logistic(_Baseline):
    def _fit(
        self,
        sample: Sample,
        seed: int,
        balanced: bool = False,
        lasso: float = 0,
        ridge: float | None = None,
        **_: Any,
    ) -> None:
        """With `ridge`, that many times the usual penalty, on inputs clipped at their outliers."""
        filled = sample.filled
        if ridge:
            self.bounds = np.quantile(filled, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
            filled = filled.clip(*self.bounds)
        numeric = self.encoding.levels < 0
        used = self.encoding.levels != 0  # level 0 is the reference
        mean, scale = mean_and_scale(filled)
        mean, scale = np.where(numeric, mean, 0), np.where(numeric, scale, 1)
        inputs = np.where(used, (filled - mean) / scale, 0)
        weight = sample.weight / sample.weight.mean()
        if balanced:
            rate = np.average(sample.label, weights=weight)
            weight = weight / (2 * np.where(sample.label == 1, rate, 1 - rate))
        if lasso:
            slopes, bias = lasso_logistic(inputs, sample.label, weight, lasso)
        elif ridge:
            relative = sample.weight / sample.weight[sample.label == 1].mean() / ridge
            slopes, bias = ridge_logistic(inputs, sample.label, relative, "newton-cholesky")
        else:
            slopes, bias = ridge_logistic(inputs, sample.label, weight)
        self.weights, self.sizes = slopes / scale, np.abs(slopes)
        self.bias = float(bias - self.weights @ mean)


class _Tree(Fitted):
    def _fit(self, sample: Sample, seed: int, **settings: Any) -> None:
        tree = DecisionTreeClassifier(class_weight="balanced", random_state=seed, **settings)
        self.trees = [tree.fit(sample.filled, sample.label, sample.weight).tree_]

    def scores(self, features: Array) -> Array:
        inputs = np.ascontiguousarray(self.encoding.apply(features), np.float32)
        return np.mean([tree.predict(inputs)[:, 1] for tree in self.trees], axis=0)

    def frozen(self) -> Member:
        terms = (convert.Term(tree, tree.value[:, 0, 1] / len(self.trees)) for tree in self.trees)
        return Trees(self.encoding, convert.of_terms(terms, len(self.encoding.columns)))

    def importance(self) -> Array:
        return np.mean([tree.compute_feature_importances() for tree in self.trees], axis=0)


class Forest(_Tree):
    """scikit-learn's balanced random forest, each of whose trees draws a bounded number of rows.

    It is grown here because that class resets the warning filters for each tree, which goes
    wrong when several forests grow on threads.
    """

    def _fit(
        self,
        sample: Sample,
        seed: int,
        n_estimators: int = 100,
        max_draws: int = 0,
        **settings: Any,
    ) -> None:
        inputs, label = np.asfortranarray(sample.filled, np.float32), sample.label
        rows, columns = inputs.shape
        draws = min(max(max_draws or _CELLS_PER_TREE // isqrt(columns), rows // 20), rows)
        # No weights: they are constant within a class, so balancing cancels them.
        chance = 1 / np.bincount(label)[label]
        chance, self.trees = chance / chance.sum(), []
        for tree_seed in np.random.RandomState(seed).randint(_SEEDS, size=n_estimators):
            drawn = np.random.RandomState(tree_seed).choice(rows, draws, p=chance)
            tree = DecisionTreeClassifier(
                random_state=tree_seed, **{"max_features": "sqrt"} | settings
            )
            tree.fit(inputs, label, np.bincount(drawn, minlength=rows), check_input=False)
            self.trees.append(tree.tree_)


class Boosted(Fitted):
    """XGBoost, whose first `rounds` trees can be asked for alone."""

    def _fit(
        self,
        sample: Sample,
        seed: int,
        n_estimators: int = 100,
        balanced: bool = False,
        **settings: Any,
    ) -> None:
        failed = sample.weight @ sample.label
        settings["scale_pos_weight"] = (sample.weight.sum() - failed) / failed if balanced else 1
        settings |= {"objective": "binary:logistic", "seed": seed, "nthread": 1}
        settings["max_bin"] = 64 if sample.inputs.shape[1] > _MANY_INPUTS else 256
        rows = xgboost.DMatrix(sample.filled, sample.label, weight=sample.weight, nthread=1)
        self.booster = xgboost.train(settings, rows, n_estimators)

    def scores(self, features: Array, rounds: int = 0) -> Array:
        inputs = self.encoding.apply(features)
        return self.booster.inplace_predict(inputs, iteration_range=(0, rounds)).astype(float)

    def frozen(self) -> Member:
        return Trees(self.encoding, convert.of_booster(self.booster))

    def importance(self) -> Array:
        gains = self.booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{at}", 0) for at in range(len(self.encoding.columns))], float)


class _Rules(Fitted):
    def _fit(self, sample: Sample, seed: int, **settings: Any) -> None:
        healthy, failed = (float(sample.weight[sample.label == kind].mean()) for kind in (0, 1))
        self.model = RuleListClassifier(**settings).fit(
            sample.inputs, sample.label, class_factor=(healthy, failed)
        )

    def scores(self, features: Array) -> Array:
        return self.model.predict_proba(self.encoding.apply(features, filled=False))[:, 1]

    def frozen(self) -> Member:
        rules = [
            replace(rule, conditions=tuple(map(self._on_features, rule.conditions)))
            for rule in self.model.rules_
        ]
        rest = self.model.rest_
        used = rest.encoding.columns
        encoding = Encoding(
            self.encoding.columns[used], self.encoding.levels[used], rest.encoding.fill
        )
        return RuleList(rules, replace(rest, encoding=encoding))

    def _on_features(self, condition: Condition) -> Condition:
        column = int(self.encoding.columns[condition.column])
        level = self.encoding.levels[condition.column]
        if level < 0:
            return replace(condition, column=column)
        return Condition(column, "=" if condition.test.startswith(">") else "is not", float(level))

    def importance(self) -> Array:
        return self.model.feature_importances_


FAMILIES: dict[Family, type[Fitted]] = {
    "baseline": _Baseline,
    "logistic": _Logistic,
    "tree": _Tree,
    "forest": Forest,
    "xgboost": Boosted,
    "rules": _Rules,
}


def fit(recipe: Recipe, sample: Sample, seed: int) -> Fitted:
    """The recipe's model, fitted on the sample."""
    return FAMILIES[recipe.family](sample, seed, recipe.settings)


def fit_several_outputs(sample: Sample, targets: Array, seed: int) -> Trees:
    """Boosted trees with a probability for each column of `targets`, rows × outputs of 0 or 1."""
    settings = {"objective": "binary:logistic", "seed": seed, "nthread": 1, **_SEVERAL_OUTPUTS}
    rows = xgboost.DMatrix(sample.filled, targets.astype(np.float32), nthread=1)
    booster = xgboost.train(settings, rows, _SEVERAL_OUTPUTS_ROUNDS)
    return Trees(sample.encoding, convert.of_booster(booster))
