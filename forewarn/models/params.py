"""The params of the comparison of classifiers."""

from typing import Literal, get_args

from forewarn.core.params import Count, Section, Seed, param

Candidate = Literal[
    "baseline", "logistic", "balanced_logistic", "l1_logistic",
    "tree", "forest", "xgboost", "balanced_xgboost", "rules",
]  # fmt: skip


class Compare(Section):
    """The failure-risk candidates, on identical folds."""

    seed: Seed = param(42, "seed of the models and the search")
    candidates: list[Candidate] = param(list(get_args(Candidate)), "the baseline always runs")
    forest_trees: Count = param(300, "size of the untuned forest")
    boosting_rounds: Count = param(300, "size of the untuned XGBoost")
    max_rows: int = param(10_000, "a larger table is sampled, keeping the failures", ge=200)
    max_inputs: int = param(64, "beyond this many, each fold keeps the most telling", ge=2)
