"""Intervals that resample groups (machines, blocks or single rows) and are never falsely tight.

A plain bootstrap cannot draw an error that the sample lacks, so 57 right out of 57 gives [1, 1].
Here each group gets a random weight (the Bayesian bootstrap), and each bound is taken with one
imagined group that went the other way. For independent rows that is the Clopper-Pearson interval.
"""

from dataclasses import dataclass

import numpy as np

from forewarn.alarms.events import Outcomes, f_score
from forewarn.alarms.ranking import average_precision, precision_area
from forewarn.core.arrays import Array, evenly, ratio

LEVEL = 0.95
_MOST_RANKS = 400
_MOST_GROUPS = 2_000


@dataclass(frozen=True)
class Interval:
    """A figure, and the bounds that hold it with confidence LEVEL."""

    value: float
    low: float
    high: float
    mean: float  # of the plain resamples


def lowest_share(successes: Array | int, total: int, confidence: float) -> Array:
    """The exact one-sided lower confidence bound of a proportion."""
    from scipy.special import betaincinv

    return np.nan_to_num(betaincinv(successes, total - successes + 1, 1 - confidence))


class Resampler:
    """Draws totals over randomly weighted groups. With `group` None each row stands alone."""

    def __init__(self, group: Array | None, draws: int, seed: int = 0) -> None:
        self._rng, self.draws = np.random.default_rng(seed), draws
        self._group = (
            None if group is None else np.unique(group, return_inverse=True)[1] % _MOST_GROUPS
        )
        if self._group is not None:
            self._weights = self._rng.exponential(size=(draws, self._group.max() + 1))

    def totals(self, kind: Array, kinds: int, amount: Array | None = None) -> Array:
        """Draws × kinds: the weighted count of rows of each kind, or the sum of their amounts."""
        if self._group is None:
            return self._rng.gamma(np.bincount(kind, minlength=kinds), size=(self.draws, kinds))
        cells = self._weights.shape[1] * kinds
        by_group = np.bincount(self._group * kinds + kind, amount, cells)
        return self._weights @ by_group.reshape(-1, kinds)

    def weights(self, rows: Array) -> Array:
        """Draws × rows: the weight of each of these rows' groups."""
        assert self._group is not None
        return self._weights[:, self._group[rows]]

    def total(self, amount: Array) -> Array:
        """For each draw, the weighted sum. Rows that stand alone may only be marked or not."""
        if self._group is None:
            return self.totals(amount.astype(np.intp), 2)[:, 1]
        return self.totals(np.zeros(len(amount), np.intp), 1, amount)[:, 0]

    def imagined(self, present: Array) -> Array:
        """The weight of one more group with as many of these rows as those that have any."""
        groups = present.sum() if self._group is None else len(np.unique(self._group[present]))
        return self._rng.exponential(size=self.draws) * float(ratio(present.sum(), groups, 1))


def interval_from(value: float, plain: Array, worse: Array, better: Array) -> Interval:
    """From the plain resamples, and those with an imagined group for the worse or the better."""
    tail = (1 - LEVEL) / 2
    low, high = np.quantile(worse, tail), np.quantile(better, 1 - tail)
    return Interval(value, float(min(low, value)), float(max(high, value)), float(plain.mean()))


def share_interval(hit: Array, miss: Array, resampler: Resampler) -> Interval:
    """Of hits among hits and misses, each given as a mark on its row."""
    hits, misses = resampler.total(hit), resampler.total(miss)
    extra = resampler.imagined(hit | miss)
    everything = hits + misses + extra
    value = float(ratio(hit.sum(), hit.sum() + miss.sum(), 0))
    return interval_from(
        value, ratio(hits, hits + misses, 0), hits / everything, (hits + extra) / everything
    )


def outcome_intervals(outcomes: Outcomes, resampler: Resampler) -> dict[str, Interval]:
    """Of recall, precision and F1."""
    caught, missed, false = map(
        resampler.total, (outcomes.caught, outcomes.missed, outcomes.false_alarm)
    )
    extra = resampler.imagined(outcomes.caught | outcomes.missed)
    return {
        "recall": share_interval(outcomes.caught, outcomes.missed, resampler),
        "precision": share_interval(outcomes.caught, outcomes.false_alarm, resampler),
        "f1": interval_from(
            outcomes.counts.f_score(),
            f_score(caught, missed, false),
            f_score(caught, missed + extra, false),
            f_score(caught + extra, missed, false),
        ),
    }


def resampled_tallies(label: Array, score: Array, resampler: Resampler) -> tuple[Array, Array]:
    """Draws × ranks of failed and healthy weight. Only the failures' scores divide ranks."""
    cuts = np.unique(score[label == 1])
    cuts = cuts[evenly(len(cuts), _MOST_RANKS)]
    ranks = len(cuts) + 1
    rank = len(cuts) - np.searchsorted(cuts, score, side="right")
    totals = resampler.totals(rank + ranks * (label != 1), 2 * ranks)
    return totals[:, :ranks], totals[:, ranks:]


def average_precision_interval(label: Array, score: Array, resampler: Resampler) -> Interval:
    """The imagined failures rank last for the lower bound, and first for the upper."""
    failed, healthy = resampled_tallies(label, score, resampler)
    extra = resampler.imagined(label == 1)
    at_bottom, at_top = failed.copy(), failed.copy()
    at_bottom[:, -1] += extra
    at_top[:, 0] += extra
    areas = (precision_area(tally, healthy) for tally in (failed, at_bottom, at_top))
    return interval_from(average_precision(label, score), *areas)
