"""The forecasting models. One fit gives the predictions of every smaller ensemble as well."""

from typing import Any

import numpy as np
import xgboost
from sklearn.ensemble import AdaBoostRegressor, ExtraTreesRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from forewarn.analyses.forecast import params
from forewarn.analyses.forecast.predictors import Linear, Predictor, Summed, Voted, weighted_median
from forewarn.core.arrays import Array, mean_and_scale
from forewarn.models.tree_conversion import Term, of_booster, of_terms

# From the cheapest to the dearest, which settles a tie.
NAMES: dict[params.Forecaster, str] = {
    "persistence": "Persistence",
    "linear": "Linear",
    "extra_trees": "Extra trees",
    "boosting": "Gradient boosting",
    "forest": "Random forest",
    "adaboost": "AdaBoost",
    "adaboost_extra_trees": "AdaBoost with extra trees",
}
UNTUNED = ("persistence", "linear")
_LEAF = 3
_INNER_TREES = 3


def estimator(model: params.Forecaster, trees: int, depth: int) -> Any:
    """A stock estimator of the model. The AdaBoost ones predict one step each."""
    tree = {"max_depth": depth, "min_samples_leaf": _LEAF, "random_state": 0}
    match model:
        case "extra_trees":
            return ExtraTreesRegressor(trees, **tree)
        case "forest":
            return RandomForestRegressor(trees, max_features=0.4, **tree)
        case "boosting":
            return xgboost.XGBRegressor(
                n_estimators=trees,
                max_depth=depth,
                learning_rate=0.15,
                min_child_weight=_LEAF,
                max_bin=128,
                n_jobs=1,
            )
        case "adaboost":
            member = DecisionTreeRegressor(max_features=0.3, **tree)
        case _:
            member = ExtraTreesRegressor(_INNER_TREES, max_features=0.5, **tree)
    return AdaBoostRegressor(member, n_estimators=trees, learning_rate=0.3, random_state=0)


class Fitted:
    """A model as its library fitted it."""

    def predict(self, inputs: Array, sizes: list[int]) -> list[Array]:
        """Rows × knots, for an ensemble of each of these sizes."""
        return [self.frozen().predict(inputs)] * len(sizes)

    def frozen(self) -> Predictor:
        """As plain data."""
        raise NotImplementedError


class _Linear(Fitted):
    def __init__(self, inputs: Array, changes: Array) -> None:
        mean, scale = mean_and_scale(inputs)
        ridge = Ridge().fit((inputs - mean) / scale, changes)
        weights = ridge.coef_.reshape(changes.shape[1], -1).T / scale[:, None]
        self.model = Linear(weights, ridge.intercept_ - mean @ weights)

    def frozen(self) -> Predictor:
        return self.model


class _Forest(Fitted):
    def __init__(self, forest: Any, inputs: Array, changes: Array) -> None:
        forest.fit(inputs, changes if changes.shape[1] > 1 else changes[:, 0])
        self.trees, self.width = [tree.tree_ for tree in forest.estimators_], inputs.shape[1]

    def predict(self, inputs: Array, sizes: list[int]) -> list[Array]:
        totals = np.cumsum([_leaves(tree, inputs) for tree in self.trees], axis=0)
        return [totals[size - 1] / size for size in sizes]

    def frozen(self) -> Predictor:
        terms = (
            Term(tree, tree.value[:, step, 0] / len(self.trees), step)
            for tree in self.trees
            for step in range(tree.n_outputs)
        )
        return Summed(of_terms(terms, self.width))


class _Boosted(Fitted):
    def __init__(self, boosted: Any, inputs: Array, changes: Array) -> None:
        self.booster = boosted.fit(inputs, changes).get_booster()

    def predict(self, inputs: Array, sizes: list[int]) -> list[Array]:
        staged = (self.booster.inplace_predict(inputs, iteration_range=(0, n)) for n in sizes)
        return [changes.reshape(len(inputs), -1) for changes in staged]

    def frozen(self) -> Predictor:
        return Summed(of_booster(self.booster))


class _AdaBoosted(Fitted):
    def __init__(self, boosted: Any, inputs: Array, changes: Array) -> None:
        self.width, size = inputs.shape[1], boosted.n_estimators
        self.members, weights = [], []
        for step in changes.T:
            members = boosted.fit(inputs, step).estimators_
            trees = [_trees_of(member) for member in members]
            self.members += trees + trees[:1] * (size - len(trees))  # it may stop early
            weights.append(boosted.estimator_weights_)
        self.weights = np.array(weights)

    def predict(self, inputs: Array, sizes: list[int]) -> list[Array]:
        by_member = [
            np.mean([_leaves(tree, inputs) for tree in trees], axis=0) for trees in self.members
        ]
        votes = np.hstack(by_member).reshape(len(inputs), *self.weights.shape)
        return [weighted_median(votes[..., :size], self.weights[:, :size]) for size in sizes]

    def frozen(self) -> Predictor:
        terms = (
            Term(tree, tree.value[:, 0, 0] / len(trees), output)
            for output, trees in enumerate(self.members)
            for tree in trees
        )
        return Voted(of_terms(terms, self.width), self.weights)


def _trees_of(member: Any) -> list[Any]:
    return [tree.tree_ for tree in getattr(member, "estimators_", [member])]


def _leaves(tree: Any, inputs: Array) -> Array:
    return tree.predict(np.ascontiguousarray(inputs, np.float32)).reshape(len(inputs), -1)


def fit(model: params.Forecaster, trees: int, depth: int, inputs: Array, changes: Array) -> Fitted:
    """To predict `changes`, which are rows × knots."""
    if model in UNTUNED:
        return _Linear(inputs, changes * (model == "linear"))
    kinds = {"extra_trees": _Forest, "forest": _Forest, "boosting": _Boosted}
    return kinds.get(model, _AdaBoosted)(estimator(model, trees, depth), inputs, changes)
