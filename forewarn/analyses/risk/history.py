"""Inputs from a machine's past at several time scales: levels, trends, and counters' increments."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.memory import Scope
from forewarn.models.feature import Feature

_MOST_MISSED = 8  # readings in a row, after which a sensor's past no longer speaks for it


class Scale(NamedTuple):
    """The time constant of an exponential mean."""

    length: float  # in the clock's units
    name: str


class Counter(NamedTuple):
    """A column that seldom falls, so that its news is in its increments."""

    column: int
    usual_increment: float


def describe_levels(names: list[str], scales: list[Scale]) -> list[Feature]:
    """The columns of `levels`. Without scales, those of one window."""
    trends = [f"trend over {scale.name}" for scale in scales[1:]] if scales else ["trend"]
    return [
        Feature(f"{name} {measure}", "history", name)
        for measure in ("level", *trends, "spread")
        for name in names
    ]


def levels(batch: Batch, columns: list[int], scales: list[Scale]) -> list[Array]:
    """Each rows × `columns`: the shortest mean, each mean less the next longer one, and the spread.

    The spread is the mean step from one reading to the next: noise, whatever the level or trend.
    """
    values = batch.corrected[:, columns]
    means = [_mean(batch, f"risk mean {at}", values, scale) for at, scale in enumerate(scales)]
    if (batch.has_baseline & (batch.observed > batch.watched)).any():
        means = _with_unseen_past(means, batch, batch.baseline[:, columns], scales)
    steps, lapsed = _steps(batch, "risk levels", values)
    spread = _mean(batch, "risk spread", np.abs(steps), scales[len(scales) // 2])
    trends = [shorter - longer for shorter, longer in pairwise(means)]
    parts = [means[0], *trends, spread]
    return [np.where(lapsed, np.nan, part) for part in parts] if lapsed.any() else parts


def _with_unseen_past(
    means: list[Array], batch: Batch, baseline: Array, scales: list[Scale]
) -> list[Array]:
    """The means of a record that starts after its machine's baseline was taken.

    By themselves they would say that a worn machine had always read so, and show no trend. The
    departure from the baseline is taken to have grown exponentially, over the longest scale.
    """
    unseen = np.nan_to_num(batch.observed - batch.watched).clip(0) * batch.has_baseline
    filled = []
    for mean, scale in zip(means, scales, strict=True):
        weight = np.exp(-batch.watched / scale.length) * -np.expm1(-unseen / scale.length)
        lag = scale.length / (scale.length + scales[-1].length)
        filled.append(mean - np.nan_to_num((weight * lag)[:, None] * (mean - baseline)))
    return filled


def describe_increments(names: list[str], scales: list[Scale]) -> list[Feature]:
    """The columns of `increments`."""
    measures = [*(f"rise over {scale.name} (log)" for scale in scales), "share of readings rising"]
    return [Feature(f"{name} {measure}", "history", name) for measure in measures for name in names]


def increments(batch: Batch, counters: list[Counter], scales: list[Scale]) -> list[Array]:
    """Each rows × counters: the rise over each scale, and how often it has lately risen.

    A rise is log(1 + usual increments), as counts of errors span orders of magnitude. A fall is
    taken for a reset.
    """
    columns, usual = zip(*counters, strict=True)
    steps, lapsed = _steps(batch, "risk counters", batch.values[:, columns])
    rises = steps.clip(0) / np.array(usual)
    rates = rises / batch.elapsed[:, None]
    parts = [
        np.log1p(_mean(batch, f"risk rise {at}", rates, scale) * scale.length)
        for at, scale in enumerate(scales)
    ]
    parts.append(_mean(batch, "risk rising", np.sign(rises), scales[len(scales) // 2]))
    return [np.where(lapsed, np.nan, part) for part in parts]


def _mean(batch: Batch, name: str, values: Array, scale: Scale) -> Array:
    return batch.exponential_mean(name, values, scale.length, in_time=True, scope=Scope.LIFE)


def _steps(batch: Batch, name: str, values: Array) -> tuple[Array, Array]:
    """The change since each column's last reading, and where that reading is too long ago."""
    missing, columns = np.isnan(values), values.shape[1]
    # With a decay of 1 over missing readings and 0 elsewhere, a total carries the last one on.
    totals = batch.accumulate(
        f"{name} carried",
        np.hstack([np.where(missing, 0, values), ~missing, missing]),
        np.tile(missing, 3),
        Scope.LIFE,
    )
    last, was_read, missed = np.hsplit(totals, [columns, 2 * columns])
    carried = np.where(was_read > 0, last, np.nan)
    before = batch.window(f"{name} before", carried, 1, Scope.LIFE).lag(1)
    return values - before, missed >= _MOST_MISSED
