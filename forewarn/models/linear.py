"""Logistic regression: ridge or lasso, straight or with a few bends in each input."""

import numpy as np
from scipy.special import expit, log_expit, logit
from sklearn.linear_model import Lasso, LogisticRegression

from forewarn.core.arrays import Array, mean_and_scale, medians, weighted_sample
from forewarn.models.predictors import Encoding, Linear

_BENDS = [0.1, 0.25, 0.75, 0.9]  # quantiles
_PIECEWISE_ROWS = 20_000
_PIECEWISE_PENALTY = 5.0
_RIDGE_STEPS = 300
_NEWTON_STEPS = 30
_NEWTON_TOLERANCE = 1e-4  # the share of the loss that a step must still remove
_STEP_SIZES = 0.5 ** np.arange(12)
_LEAST_CURVATURE = 1e-5  # keeps the working response of a confidently wrong row finite


def ridge_logistic(
    inputs: Array, failed: Array, weight: Array, solver: str = "lbfgs"
) -> tuple[Array, float]:
    """Slopes and intercept under scikit-learn's default L2 penalty. `inputs` is rows × columns."""
    model = LogisticRegression(solver=solver, max_iter=_RIDGE_STEPS).fit(inputs, failed, weight)
    return model.coef_[0], float(model.intercept_[0])


def lasso_logistic(
    inputs: Array, failed: Array, weight: Array, penalty: float
) -> tuple[Array, float]:
    """Slopes and intercept that minimise the weighted log loss plus `penalty` × Σ|slope|.

    Each Newton step is a weighted lasso, as in glmnet. Of scikit-learn's own L1 solvers only the
    slow `saga` is in every version that we support.
    """
    sign = np.where(failed, 1, -1)

    def loss(slopes: Array, intercept: float) -> float:
        log_odds = inputs @ slopes + intercept
        return penalty * np.abs(slopes).sum() - weight @ log_expit(sign * log_odds)

    slopes, intercept = np.zeros(inputs.shape[1]), logit(np.average(failed, weights=weight))
    lasso, current = Lasso(precompute=True, warm_start=True), loss(slopes, intercept)
    for _ in range(_NEWTON_STEPS):
        log_odds = inputs @ slopes + intercept
        risk = expit(log_odds)
        curvature = np.maximum(risk * (1 - risk), _LEAST_CURVATURE)
        lasso.set_params(alpha=penalty / (weight @ curvature))
        lasso.fit(inputs, log_odds + (failed - risk) / curvature, weight * curvature)
        for size in _STEP_SIZES:
            step = (
                slopes + size * (lasso.coef_ - slopes),
                intercept + size * (lasso.intercept_ - intercept),
            )
            if (gain := current - loss(*step)) > 0:
                (slopes, intercept), current = step, current - gain
                break
        if gain < _NEWTON_TOLERANCE * current:
            break
    return slopes, float(intercept)


def fit_piecewise_logistic(inputs: Array, failed: Array, weight: Array) -> tuple[Linear, Array]:
    """A sparse model whose slope may change in each input's tails, and each term's size.

    Unlike trees, it keeps rising through a tail in which there are only a few failures.
    """
    if failed.all() or not failed.any():
        nothing = np.empty(0, int)
        rate = (weight @ failed + 0.5) / (weight.sum() + 1)
        return Linear(Encoding(nothing, nothing, nothing), nothing, float(logit(rate))), nothing
    rows, share = weighted_sample(failed, _PIECEWISE_ROWS)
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
    relative = weight / weight[failed].mean()
    slopes, bias = lasso_logistic(scaled, failed, relative, _PIECEWISE_PENALTY)
    used, weights = np.flatnonzero(slopes), slopes / scale
    encoding = Encoding(columns[used], np.full(len(used), -1), fill[columns[used]])
    model = Linear(encoding, weights[used], float(bias - weights @ mean), bounds[:, used])
    return model, np.abs(slopes[used]) * scaled[:, used].std(axis=0)
