"""What each sensor should have read, and which of them to name in an alarm's reason."""

from math import floor, isfinite, log10

import numpy as np

from forewarn.analyses.health.charts import NormalModel
from forewarn.core.arrays import Array

_AS_LIKELY = 0.8  # of the best score: among such suspects, the one furthest from its own mean
_PLAUSIBLE = 4  # standard deviations: further out, the sensors that predict it are faulty too
_ALSO_SUSPECT = 0.25  # of the first suspect's score


def reconstruct(model: NormalModel, scaled: Array, tolerance: Array) -> Array:
    """Rows × (each input's expected value, then the first suspect, then the second or -1).

    Up to two suspects are set aside, those whose correction does most to make the row normal, and
    each input is then predicted from the rest. If many sensors are off together, they would only
    vouch for each other, so the expectation falls back on the healthy mean. `tolerance` is the
    squared Mahalanobis distance that a healthy row may have.
    """
    precision, rows = model.precision, np.arange(len(scaled))
    diagonal, level = precision.diagonal(), np.abs(scaled) / model.spread
    pull = scaled @ precision
    distance = (pull * scaled).sum(axis=1)

    first, first_gain = _best(pull**2 / diagonal, level)
    link = precision[first] / diagonal[first, None]
    pull_without = pull - link * pull[rows, first, None]
    diagonal_without = (diagonal - link * precision[first]).clip(1e-9 * diagonal)
    gains = pull_without**2 / diagonal_without
    gains[rows, first] = 0
    second, second_gain = _best(gains, level)
    both = second_gain > np.maximum(_ALSO_SUSPECT * first_gain, tolerance / 2)

    repaired = scaled.copy()
    second_error = both * pull_without[rows, second] / diagonal_without[rows, second]
    repaired[rows, second] -= second_error
    repaired[rows, first] -= pull[rows, first] / diagonal[first] - link[rows, second] * second_error
    plausible = _PLAUSIBLE * model.spread
    expected = (repaired - repaired @ precision / diagonal).clip(-plausible, plausible)

    left = (distance - first_gain - both * second_gain).clip(0)
    trust = np.maximum((2 - left / tolerance).clip(0, 1), left < distance / 4)
    ranked = np.argsort(-level, axis=1, kind="stable")[:, :2]
    highest = np.take_along_axis(level, ranked, axis=1)
    also = (highest[:, -1] > highest[:, 0] / 2) & (ranked.shape[1] > 1)
    local = trust > 0.5
    first = np.where(local, first, ranked[:, 0])
    second = np.where(local, np.where(both, second, -1), np.where(also, ranked[:, -1], -1))
    return np.column_stack([expected * trust[:, None], first, second])


def _best(gain: Array, level: Array) -> tuple[Array, Array]:
    likely = gain >= _AS_LIKELY * gain.max(axis=1, keepdims=True)
    best = np.where(likely, level, -1).argmax(axis=1)
    return best, gain[np.arange(len(gain)), best]


def healthy_distance(inputs: int) -> float:
    """A squared Mahalanobis distance that few healthy readings exceed."""
    return float(inputs + 3 * np.sqrt(2 * inputs))


def departure(name: str, read: float, expected: float, averaged: bool) -> str:
    """Such as 'Vibration high: 3.12, expected 2.50'."""
    gap, size = abs(read - expected), max(abs(read), abs(expected))
    if not isfinite(gap) or gap == 0:
        return f"{name} unusual"
    decimals = max(1 - floor(log10(gap)), 2 - floor(log10(size)), 0)
    style = ".3g" if size >= 1e9 or decimals > 8 else f".{decimals}f"
    word, lately = "high" if read > expected else "low", " on average" if averaged else ""
    return f"{name} {word}: {read:{style}}{lately}, expected {expected:{style}}"
