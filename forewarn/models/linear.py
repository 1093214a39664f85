"""Logistic regression, straight or with a few bends in each input."""

from contextlib import nullcontext
from threading import Lock
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from forewarn.core.arrays import Array, mean_and_scale, medians, weighted_sample
from forewarn.models.predictors import Encoding, Linear

_LIBLINEAR = Lock()  # its one random generator would make parallel fits differ from run to run
_BENDS = [0.1, 0.25, 0.75, 0.9]  # quantiles
_BENT_ROWS = 20_000
_SPARSE = {"C": 0.2, "l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 20, "tol": 1e-3}


def coefficients(
    inputs: Array, label: Array, weight: Array, **settings: Any
) -> tuple[Array, float]:
    model = LogisticRegression(**settings)
    with _LIBLINEAR if model.solver == "liblinear" else nullcontext():
        model.fit(inputs, label, weight)
    return model.coef_[0], float(model.intercept_[0])


def fit_bent(inputs: Array, failed: Array, weight: Array) -> tuple[Linear, Array]:
    """A sparse model whose slope may change in each input's tails, and each term's size.

    Unlike trees, it keeps rising through a tail in which there are only a few failures.
    """
    if failed.all() or not failed.any():
        nothing = np.empty(0, int)
        rate = (weight @ failed + 0.5) / (weight.sum() + 1)
        return Linear(Encoding(nothing, nothing, nothing), nothing, float(logit(rate))), nothing
    rows, share = weighted_sample(failed, _BENT_ROWS)
    inputs, failed, weight = inputs[rows], failed[rows], weight[rows] * share
    fill = medians(inputs)
    inputs = np.where(np.isnan(inputs), fill, inputs)
    least, low, lower, upper, high, most = np.quantile(inputs, [0, *_BENDS, 1], axis=0)
    # Each term is an input clipped to a span: its whole range, or one of its tails.
    bounds = np.hstack([[least, most], [least, low], [least, lower], [upper, most], [high, most]])
    columns = np.tile(np.arange(inputs.shape[1]), 1 + len(_BENDS))
    terms, scale = inputs[:, columns].clip(*bounds), mean_and_scale(inputs)[1][columns]
    mean = terms.mean(axis=0)
    scaled = (terms - mean) / scale
    slopes, bias = coefficients(
        scaled, failed, weight / weight[failed].mean(), random_state=0, **_SPARSE
    )
    used, weights = np.flatnonzero(slopes), slopes / scale
    encoding = Encoding(columns[used], np.full(len(used), -1), fill[columns[used]])
    model = Linear(encoding, weights[used], float(bias - weights @ mean), bounds[:, used])
    return model, np.abs(slopes[used]) * scaled[:, used].std(axis=0)
