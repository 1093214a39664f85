"""An allowance for healthy wander that the training rows were too few to show in full.

A temperature that drifted all through training will go on drifting, so its training range is no
limit. The allowance lies only along the directions that wandered: where two sensors wander
together, their difference is still watched closely.
"""

import numpy as np

from forewarn.analyses.health.charts import WINDOW
from forewarn.core.arrays import Array, ratio
from forewarn.features.windows import window_sum

BRIEF_ROWS = 400  # a record no longer than this has seen little of a machine's healthy range
BRIEF_SECONDS = 6 * 3_600

_STRETCHES = 8  # slow means are taken over one such part of the record
_SLOW = 0.2  # share of a sensor's variance in those means, above which it wanders
_MOST_SLOW = 0.85
_LEAST_FAST = 0.02
_TIGHT = 0.15  # variance of a combination of standardised sensors that move as one
_FOLLOWS = 0.7  # correlation of changes, above which another sensor shares the wander
_BRIEF_GAIN = 100
_MOST_BRIEF = 400  # times the variance seen


def wander_covariances(scaled: Array) -> tuple[Array, Array]:
    """What to add to the covariance of `scaled` (standardised rows × inputs, in time order).

    The first is for any record. The second is for one of minutes, which has seen neither the
    machine warm up nor the day go by, so that its smooth sensors may go very much further.
    """
    width = scaled.shape[1]
    slow_share = _slow_share(scaled) if len(scaled) > 4 * WINDOW else np.zeros(width)
    if not (wandering := slow_share > _SLOW).any():
        return np.zeros((width, width)), np.zeros((width, width))
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(scaled[:, wandering].T)))
    components = ratio(scaled[:, wandering] @ axes, np.sqrt(variances.clip(0).round(12)), 0.0)

    slow = _slow_share(components)
    slow = np.where(variances > _TIGHT, np.maximum(slow, slow_share[wandering].mean()), slow)
    seen, brief = allowances(slow, fast=1 - _means(components, WINDOW).var(axis=0))

    # Two trends always correlate, so only their changes show whether they belong together.
    follows = np.abs(_changes(scaled).T @ _changes(components)) > _FOLLOWS
    loadings = scaled.T @ components / len(scaled) * (follows | wandering[:, None])
    return loadings * seen @ loadings.T, loadings * brief @ loadings.T


def allowances(slow: Array, fast: Array) -> tuple[Array, Array]:
    """As multiples of a signal's variance, from its slow and fast shares: the two allowances."""
    slow, fast = slow.clip(max=_MOST_SLOW), fast.clip(_LEAST_FAST)
    brief = (_BRIEF_GAIN * ((slow - _SLOW).clip(0) / fast) ** 2).clip(max=_MOST_BRIEF)
    return (slow / (1 - slow)) ** 2, brief


def _means(values: Array, width: int) -> Array:
    return window_sum(values, width)[width - 1 :] / width


def _slow_share(scaled: Array) -> Array:
    return np.asarray(_means(scaled, len(scaled) // _STRETCHES).var(axis=0))


def _changes(values: Array) -> Array:
    """From one window's mean to the next, each column scaled to unit length."""
    means = _means(values, WINDOW)
    changes = means[WINDOW:] - means[:-WINDOW]
    return ratio(changes, np.linalg.norm(changes, axis=0), 0.0)
