"""Finding sharp limits: a beam search for boxes of failures, covered one after another.

A box is scored by its log-likelihood ratio against the rows that are left. A condition is kept
only if its gain exceeds an MDL penalty, the log of the number of conditions that it was picked
from, so random patterns are rejected.
"""

from collections.abc import Callable
from itertools import combinations
from math import floor, log, log10
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, xlogy
from sklearn.linear_model import LogisticRegression

from forewarn.core.arrays import Array, z_scores
from forewarn.models.predictors import Condition, Rule

_BINS = 64
_HEALTHY_PENALTY = log(1_000)  # what a healthy row costs a near-certain rule
_CERTAIN_SHARE = 0.7  # of its looser twin's evidence, or it is just a lucky corner of that twin
_BEYOND_DOUBT = 2  # costs of gain at which a near-certain box needs no test of sharpness
_SHARP = 0.6  # costs by which a box must beat a smooth model, which has seen its rows too
_REFINED = 4

Box = tuple[Condition, ...]
Score = Callable[[Array, Array], Array]  # of the failed and healthy rows inside a box


class Found(NamedTuple):
    """A box, and how good it is."""

    gain: float  # evidence beyond the conditions' cost
    box: Box


def _likelihood(failed: Array, healthy: Array) -> Array:
    return (
        xlogy(failed, failed) + xlogy(healthy, healthy) - xlogy(failed + healthy, failed + healthy)
    )


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits in [low, high], and of those the nearest to the middle."""
    if low <= 0 <= high:
        return 0.0
    leading = floor(log10(max(abs(low), abs(high))))
    rounded = (round((low + high) / 2, digits) for digits in range(-leading - 1, 18 - leading))
    return next((value for value in rounded if low <= value <= high), high)


def _between(column: int, below: bool, low: float, high: float) -> Condition:
    cut = roundest(low, high)
    if below:
        return Condition(column, "<=" if cut == low else "<", cut)
    return Condition(column, ">=" if cut == high else ">", cut)


class Search:
    """Over the rows that no earlier rule has taken."""

    def __init__(
        self, inputs: Array, failed: Array, max_conditions: int, beam: int, min_rate: float
    ) -> None:
        self.inputs, self.failed = np.asfortranarray(inputs), failed
        self.max_conditions, self.beam, self.min_rate = max_conditions, beam, min_rate
        self.gaps = np.array([len(np.unique(column)) - 1 for column in self.inputs.T])
        self.found: list[Box] = []
        self._prepare()

    def _prepare(self) -> None:
        """Bins the rows that are left, and prices a condition on each column."""
        self._smooth: Array | None = None
        self.edges = np.column_stack([self._edges(column) for column in self.inputs.T])
        # Bin b lies between edges b - 1 and b; a missing reading has the last bin to itself.
        by_column = [
            np.searchsorted(edges, column, side="right")
            for edges, column in zip(self.edges.T, self.inputs.T, strict=True)
        ]
        bins = np.where(np.isnan(self.inputs), _BINS + 1, np.column_stack(by_column))
        self.cells = (bins + (_BINS + 2) * np.arange(bins.shape[1])) * 2 + self.failed[:, None]
        # A column that already has a limit is a likelier place for another.
        choices = np.full(len(self.gaps), len(self.gaps))
        choices[[condition.column for box in self.found for condition in box]] = 1
        self.costs = np.log(2 * choices * np.minimum(self.gaps, self.failed.sum()).clip(1))

    def _edges(self, column: Array) -> Array:
        """Half of them follow the failures, whose limits may lie far out in a tail."""
        edges = []
        for values in (column, column[self.failed]):
            ordered = np.sort(values[~np.isnan(values)])
            ordered = ordered if len(ordered) else np.zeros(1)
            edges.append(ordered[np.linspace(0, len(ordered) - 1, _BINS // 2).astype(int)])
        # Every other one lies just above its failure, so that a cut can keep it on either side.
        edges[1][1::2] = np.nextafter(edges[1][1::2], np.inf)
        return np.sort(np.concatenate(edges))

    def remove(self, box: Box) -> None:
        """Takes the box as a rule, and goes on without its rows."""
        left = ~Rule(box).holds(self.inputs)
        self.inputs = np.asfortranarray(self.inputs[left])
        self.failed = self.failed[left]
        self.found.append(box)
        if self.failed.any():
            self._prepare()

    def _outside(self, failed: Array, healthy: Array) -> Array:
        all_failed = self.failed.sum()
        all_healthy = len(self.failed) - all_failed
        gain = _likelihood(all_failed - failed, all_healthy - healthy) - _likelihood(
            all_failed, all_healthy
        )
        return np.where(failed * all_healthy > healthy * all_failed, gain, -np.inf)

    def likely(self, failed: Array, healthy: Array) -> Array:
        """Evidence that the box has a higher rate of its own."""
        return self._outside(failed, healthy) + _likelihood(failed, healthy)

    def frequent(self, failed: Array, healthy: Array) -> Array:
        """As `likely`, for boxes that fail often enough to be worth a rule."""
        often = failed >= self.min_rate * (failed + healthy)
        return np.where(often, self.likely(failed, healthy), -np.inf)

    def certain(self, failed: Array, healthy: Array) -> Array:
        """Evidence that nearly every row in the box fails."""
        return self._outside(failed, healthy) - _HEALTHY_PENALTY * healthy

    def _cost(self, box: Box) -> float:
        return sum(self.costs[condition.column] for condition in box)

    def _evidence(self, box: Box, score: Score) -> float:
        inside = self.failed[Rule(box).holds(self.inputs)]
        return float(score(inside.sum(), (~inside).sum()))

    def _extensions(self, box: Box) -> list[list[Found]]:
        """For each column and direction the best further condition, under each of the scores."""
        columns = self.inputs.shape[1]
        cells = self.cells[Rule(box).holds(self.inputs)].ravel()
        counts = np.bincount(cells, minlength=2 * columns * (_BINS + 2)).reshape(columns, -1, 2)
        below = counts[:, :-1].cumsum(axis=1)
        # By side, column, edge and class.
        sides = np.stack([below[:, :-1], below[:, -1:] - below[:, :-1]])
        by_score = []
        for score in (self.likely, self.frequent, self.certain):
            gains = score(sides[..., 1], sides[..., 0]) - self.costs[:, None] - self._cost(box)
            edge, best = gains.argmax(axis=2), gains.max(axis=2)
            ranked = np.argsort(-best, axis=None, kind="stable")[: self.beam]
            by_score.append(
                [
                    Found(
                        best[side, column],
                        (
                            *box,
                            Condition(
                                int(column),
                                ">=" if side else "<",
                                self.edges[edge[side, column], column],
                            ),
                        ),
                    )
                    for side, column in zip(*np.unravel_index(ranked, best.shape), strict=True)
                    if np.isfinite(best[side, column])
                ]
            )
        return by_score

    def _leaders(self, found: list[Found], most: int) -> list[Found]:
        """The best, one for each choice of columns and directions."""
        shapes: dict[frozenset[tuple[int, str]], Found] = {}
        for item in sorted(found, key=lambda item: -item.gain):
            shapes.setdefault(frozenset((c.column, c.test[0]) for c in item.box), item)
        return list(shapes.values())[:most]

    def _best_cut(self, others: Box, condition: Condition, score: Score) -> Condition:
        """Over every gap between readings, the other conditions being held."""
        column, below = self.inputs[:, condition.column], condition.test.startswith("<")
        rows = np.flatnonzero(Rule(others).holds(self.inputs) & ~np.isnan(column))
        rows = rows[np.argsort(column[rows] if below else -column[rows])]
        values, failed = column[rows], self.failed[rows].cumsum()
        ends = np.flatnonzero(np.diff(values))
        # The best cut comes right after a failure.
        ends = ends[np.diff(failed[ends], prepend=0) > 0]
        evidence = score(failed[ends], ends + 1 - failed[ends])
        if not np.isfinite(evidence).any():
            return condition
        end = ends[evidence.argmax()]
        return _between(condition.column, below, *sorted(values[end : end + 2].tolist()))

    def _refined(self, box: Box, score: Score) -> Found:
        """With exact cuts, and without conditions that do not pay for themselves."""
        for _ in range(min(len(box), 2)):
            for _ in box:
                box = (*box[1:], self._best_cut(box[1:], box[0], score))
        whole = Found(self._evidence(box, score) - self._cost(box), box)
        for at in range(len(box) if len(box) > 1 else 0):
            fewer = box[:at] + box[at + 1 :]
            if self._evidence(fewer, score) - self._cost(fewer) >= whole.gain:
                return self._refined(fewer, score)
        return whole

    def best(self) -> Box | None:
        """The strongest near-certain box, else the strongest frequent one, if any beats chance."""
        frequent: list[Found] = []
        certain: list[Found] = []
        beam: list[Box] = [()]
        for size in range(1, self.max_conditions + 1):
            likely: list[Found] = []
            for box in beam:
                for found, more in zip(
                    (likely, frequent, certain), self._extensions(box), strict=True
                ):
                    found += more
            beam = [item.box for item in self._leaders(likely, self.beam)]
            # Rules often share conditions, so the parts of earlier ones are extended too.
            beam += dict.fromkeys(
                part for box in self.found for part in combinations(box, size) if len(box) > size
            )
        for box in self._significant(certain, self.certain):
            looser = self._evidence(self._refined(box, self.frequent).box, self.frequent)
            if self._evidence(box, self.certain) >= _CERTAIN_SHARE * looser:
                return box
        return next(iter(self._significant(frequent, self.frequent)), None)

    def _significant(self, found: list[Found], score: Score) -> list[Box]:
        refined = [self._refined(item.box, score) for item in self._leaders(found, _REFINED)]
        return [
            box
            for gain, box in sorted(refined, key=lambda item: -item.gain)
            if gain > 0
            and (
                (score == self.certain and gain > _BEYOND_DOUBT * self._cost(box))
                or self._is_sharp(box)
            )
        ]

    def _is_sharp(self, box: Box) -> bool:
        """Does its own rate explain its rows better than a smooth model does?"""
        if self._smooth is None:
            scaled = z_scores(self.inputs).clip(-6, 6)
            curved = np.hstack([scaled, scaled**2 / 2])
            model = LogisticRegression(solver="newton-cholesky", tol=1e-3).fit(curved, self.failed)
            self._smooth = log_expit(np.where(self.failed, 1, -1) * model.decision_function(curved))
        inside = Rule(box).holds(self.inputs)
        failed = self.failed[inside]
        as_a_rule = _likelihood(failed.sum(), (~failed).sum())
        return bool(as_a_rule - self._smooth[inside].sum() > _SHARP * self._cost(box))

    def boxes(self, most: int) -> list[Box]:
        """At most so many, in the order in which they were found."""
        while len(self.found) < most and self.failed.any() and (box := self.best()):
            self.remove(tuple(sorted(box, key=lambda condition: condition.column)))
        return self.found
