"""How well scores rank failures above healthy rows, without importing scikit-learn."""

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, evenly, ratio


def tallies(label: Array, score: Array, weight: Array | None = None) -> tuple[Array, Array]:
    """Failed and healthy weight at each distinct score, from the highest down."""
    weight = np.ones(len(label)) if weight is None else weight
    _, rank = np.unique(-score, return_inverse=True)
    return np.bincount(rank, weight * (label == 1)), np.bincount(rank, weight * (label != 1))


def precision_area(failed: Array, healthy: Array) -> Array:
    """Average precision from tallies; leading axes are resamples."""
    found = failed.cumsum(axis=-1)
    precision = ratio(found, found + healthy.cumsum(axis=-1), 0)
    return ratio((precision * failed).sum(axis=-1), found[..., -1])


def average_precision(label: Array, score: Array, weight: Array | None = None) -> float:
    """The area under the precision-recall curve, as scikit-learn computes it."""
    return float(precision_area(*tallies(label, score, weight)))


def roc_auc(label: Array, score: Array, weight: Array | None = None) -> float:
    """The chance that a failure scores above a healthy row; ties count half."""
    failed, healthy = tallies(label, score, weight)
    above = failed.cumsum() - failed / 2
    return float(ratio(above @ healthy, failed.sum() * healthy.sum()))


def curves(label: Array, score: Array, most_points: int = 300) -> pd.DataFrame:
    """The corners of the precision-recall and ROC curves."""
    failed, healthy = tallies(label, score)
    corners = np.flatnonzero((failed > 0) | (np.append(failed[1:], 1) > 0))
    corners = corners[evenly(len(corners), most_points)]
    found, false = failed.cumsum()[corners], healthy.cumsum()[corners]
    return pd.DataFrame(
        {
            "recall": ratio(found, failed.sum(), 0),
            "precision": found / (found + false),
            "false_positive_rate": ratio(false, healthy.sum(), 0),
        }
    )


def reliability(label: Array, risk: Array) -> pd.DataFrame:
    """Predicted against observed failure rates, in bands fine enough for rare failures."""
    band = np.digitize(risk, [0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9])
    groups = pd.DataFrame({"predicted": risk, "observed": label}).groupby(band)
    return groups.mean().assign(rows=groups.size()).reset_index(drop=True)


def brier(label: Array, risk: Array) -> float:
    """The mean squared error of the risks."""
    return float(np.mean((risk - label) ** 2))
