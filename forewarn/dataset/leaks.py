"""Inputs that give the label away.

A sensor that merely predicts well is no leak: readings crowd both sides of a physical limit. A
leak was written after the fact, so it is one value on healthy rows, or leaps between the classes.
"""

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, weighted_sample
from forewarn.dataset.dataset import EVENT, LABEL, LEFT, Dataset

_PURE = 0.95
_LEAST_ROWS = 5


def find_leaks(table: pd.DataFrame, dataset: Dataset, columns: list[str]) -> dict[str, str]:
    """For each leaking column, how it gives the label away."""
    label = table[LABEL].to_numpy()
    known = np.flatnonzero(~np.isnan(label))
    if len(np.unique(label[known])) < 2:
        return {}
    sample, weight = weighted_sample(label[known], 50_000)
    rows = known[sample]
    failing = np.flatnonzero(table[EVENT].to_numpy() >= 0)[:50_000]
    found = {}
    for name in columns:
        worded = isinstance(table[name].dtype, pd.CategoricalDtype)
        values = (table[name].cat.codes if worded else table[name]).to_numpy(float)
        reason = _set_on_failure(values[rows], label[rows], weight, worded)
        if not worded:
            reason = (
                reason
                or _leaps(values[rows], label[rows])
                or _counts_down(values[failing], table[LEFT].to_numpy()[failing])
            )
            if dataset.schema.series and not dataset.horizon:
                reason = reason or _marks_changes(values[known], label[known])
        if reason:
            found[name] = reason
    return found


def _set_on_failure(values: Array, label: Array, weight: Array, worded: bool) -> str | None:
    codes, _ = pd.factorize(values, use_na_sentinel=False)
    healthy, failed = (np.bincount(codes, weight * (label == kind)) for kind in (0, 1))
    usual = healthy.argmax()
    if healthy[usual] >= 0.99 * healthy.sum():
        unusual = np.arange(len(healthy)) != usual
    elif worded or len(healthy) <= 12:
        unusual = (failed >= _PURE * (failed + healthy)) & (failed >= _LEAST_ROWS)
        unusual &= failed[unusual].sum() >= _PURE * failed.sum()
    else:
        unusual = np.bincount(codes, np.isnan(values)) > 0
        unusual &= failed[unusual].sum() >= failed.sum() / 2
    hits, others = failed[unusual].sum(), healthy[unusual].sum()
    if hits >= _LEAST_ROWS and hits >= _PURE * (hits + others) and failed.sum() < 9 * healthy.sum():
        return (
            f"it is set only at failures ({hits:,.0f} of the {hits + others:,.0f} rows where it is)"
        )
    return None


def _leaps(values: Array, label: Array) -> str | None:
    healthy, failed = (values[(label == kind) & ~np.isnan(values)] for kind in (0, 1))
    if min(len(healthy), len(failed)) < _LEAST_ROWS:
        return None
    low, high = sorted(
        [np.quantile(side, [0.005, 0.25, 0.75, 0.995]) for side in (healthy, failed)], key=sum
    )
    gap, spread = high[0] - low[3], max(low[2] - low[1], high[2] - high[1])
    return "its values at failures lie wholly apart from all others" if gap > 3 * spread else None


def _counts_down(values: Array, left: Array) -> str | None:
    """Also a countdown that is capped far from failure, which is why the nearer half decides."""
    near = ~np.isnan(values) & (left <= np.median(left)) if len(left) else np.zeros(0, bool)
    if near.sum() < 20 or not np.ptp(values[near]) or not np.ptp(left[near]):
        return None
    agreement = abs(np.corrcoef(values[near], left[near])[0, 1])
    return "it counts down to the failure" if agreement > 0.999 else None


def _marks_changes(values: Array, label: Array) -> str | None:
    marked = values == 1
    if (
        not _LEAST_ROWS <= marked.sum() <= 0.02 * len(values)
        or not np.isin(values[~np.isnan(values)], (0, 1)).all()
    ):
        return None
    changes = np.convolve(np.diff(label, prepend=label[0]) != 0, np.ones(3), "same") > 0
    rare = changes.mean() < 0.05
    return "it marks where the label changes" if rare and changes[marked].mean() >= 0.4 else None
