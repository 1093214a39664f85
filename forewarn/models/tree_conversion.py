"""scikit-learn's trees rewritten as an XGBoost model, so that one library runs them all."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import xgboost

from forewarn.core.arrays import Array
from forewarn.models.ensemble import Ensemble

_NO_PARENT = 2**31 - 1


class Term(NamedTuple):
    """A tree that adds its leaf's value to one output."""

    tree: Any  # a fitted estimator's `tree_`
    values: Array  # by node
    output: int = 0


def of_booster(booster: xgboost.Booster) -> Ensemble:
    """A fitted booster, frozen."""
    return Ensemble(bytes(booster.save_raw("ubj")))


def of_terms(terms: Iterable[Term], inputs: int) -> Ensemble:
    """The sum of these trees, over rows of so many inputs."""
    terms = list(terms)
    outputs = max(term.output for term in terms) + 1
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(terms))},
        "iteration_indptr": [0, len(terms)],
        "tree_info": [term.output for term in terms],
        "trees": [_tree(term, number, inputs) for number, term in enumerate(terms)],
    }
    learner = {
        "attributes": {},
        "feature_names": [],
        "feature_types": [],
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {
            "base_score": str([0] * outputs),
            "num_class": "0",
            "num_feature": str(inputs),
            "num_target": str(outputs),
        },
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    text = json.dumps({"learner": learner, "version": [3, 1, 0]})
    return of_booster(xgboost.Booster(model_file=bytearray(text.encode())))


def _tree(term: Term, number: int, inputs: int) -> dict[str, Any]:
    tree = term.tree
    # XGBoost needs siblings side by side; scikit-learn numbers nodes depth first.
    splits = np.flatnonzero(tree.children_left >= 0)
    splits = splits[np.argsort(tree.compute_node_depths()[splits], kind="stable")]
    old = np.append(0, np.column_stack([tree.children_left[splits], tree.children_right[splits]]))
    new, leaf = np.argsort(old), tree.children_left[old] < 0
    left = np.where(leaf, -1, new[tree.children_left[old]])
    # scikit-learn goes left on x <= t, with t in float64; XGBoost on x < t, with t in float32.
    cut = tree.threshold[old].astype(np.float32)
    cut = np.where(cut > tree.threshold[old], cut, np.nextafter(cut, np.float32(np.inf)))
    zeros = [0] * len(old)
    return {
        "id": number,
        "left_children": left.tolist(),
        "right_children": np.where(leaf, -1, left + 1).tolist(),
        "parents": [_NO_PARENT, *new[splits].repeat(2).tolist()],
        "split_indices": np.where(leaf, 0, tree.feature[old]).tolist(),
        "split_conditions": np.where(leaf, term.values[old], cut).tolist(),
        **dict.fromkeys(["default_left", "split_type"], zeros),
        **dict.fromkeys(["base_weights", "loss_changes", "sum_hessian"], [0.0] * len(old)),
        **dict.fromkeys(
            ["categories", "categories_nodes", "categories_segments", "categories_sizes"], ()
        ),
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(inputs),
            "num_nodes": str(len(old)),
            "size_leaf_vector": "1",
        },
    }
