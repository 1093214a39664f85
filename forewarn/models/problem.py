"""Rows made ready for fitting: sampled, cut into folds, and encoded inside each fold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from forewarn.alarms.ranking import average_precision
from forewarn.core.arrays import Array, at_random, medians, ratio, varying, weighted_sample
from forewarn.core.errors import UnsupportedError
from forewarn.dataset.split import Folds
from forewarn.models import params
from forewarn.models.feature import Feature
from forewarn.models.predictors import Encoding
from forewarn.models.trials import Recipe, Trial

_SCREENING_BINS = 10
_SCREENING_ROWS = 10_000


@dataclass(frozen=True)
class Sample:
    """Rows to fit on, with an encoding learned from them alone."""

    encoding: Encoding
    inputs: Array  # encoded, with missing readings still NaN
    label: Array
    weight: Array

    @cached_property
    def filled(self) -> Array:
        missing = np.isnan(self.inputs)
        return np.where(missing, self.encoding.fill, self.inputs) if missing.any() else self.inputs


@dataclass(frozen=True)
class Problem:
    matrix: Array
    label: Array
    weight: Array
    folds: Folds
    features: list[Feature]
    allowed: Array  # which features a model may use
    settings: params.Compare

    def take(self, rows: Array) -> Self:
        return replace(
            self,
            matrix=np.asarray(self.matrix[rows]),
            label=self.label[rows],
            weight=self.weight[rows],
            folds=self.folds.take(rows),
        )

    def sampled(self, most: int) -> Self:
        """The same for any seed of the models, so that reviews compare like with like."""
        rows, weight = weighted_sample(self.label, most)
        return replace(self.take(rows), weight=weight * self.weight[rows])

    def restricted(self, allowed: Array) -> Self:
        return replace(self, allowed=self.allowed & allowed)

    def sample(self, rows: Array) -> Sample:
        features, label = self.matrix[rows], self.label[rows]
        encoding = _encoding(features, label, self.features, self.allowed, self.settings.max_inputs)
        return Sample(encoding, encoding.apply(features, filled=False), label, self.weight[rows])

    @cached_property
    def prepared(self) -> list[tuple[Sample, Array]]:
        """For each fold, what it fits on and the rows that it validates."""
        return [(self.sample(fit), validate) for fit, validate in self.folds]

    def precision(self, fold: int, scores: Array) -> float:
        rows = self.prepared[fold][1]
        return float(np.nan_to_num(average_precision(self.label[rows], scores, self.weight[rows])))

    def trial(self, recipe: Recipe, fold_scores: list[Array]) -> Trial:
        scores = np.full(len(self.label), np.nan)
        for (_, rows), own in zip(self.prepared, fold_scores, strict=True):
            scores[rows] = own
        return Trial(
            recipe, scores, np.array([self.precision(*item) for item in enumerate(fold_scores)])
        )


def _encoding(
    matrix: Array, label: Array, features: list[Feature], allowed: Array, most: int
) -> Encoding:
    pairs = [
        (column, level)
        for column in np.flatnonzero(allowed & varying(matrix))
        for level in range(len(features[column].levels or ())) or [-1]
    ]
    if not pairs:
        raise UnsupportedError("no input varies among the training rows.")
    columns, levels = np.array(pairs).T
    rows = at_random(np.arange(len(matrix)), _SCREENING_ROWS)
    inputs = Encoding(columns, levels, np.zeros(len(columns))).apply(matrix[rows], filled=False)
    kept = np.arange(len(columns))
    if len(kept) > most:
        kept = np.sort(np.argsort(-_dependence(inputs, label[rows]), kind="stable")[:most])
    return Encoding(columns[kept], levels[kept], medians(inputs[:, kept]))


def _dependence(inputs: Array, label: Array) -> Array:
    """Chi-squared of the label over each input's deciles, which also sees a limit on both sides."""
    ordered = np.sort(inputs, axis=0)
    edges = ordered[np.arange(1, _SCREENING_BINS) * len(inputs) // _SCREENING_BINS]
    bins = np.sum([inputs > edge for edge in edges], axis=0, dtype=np.int8)
    residual = label - label.mean()
    inside = (bins == number for number in range(_SCREENING_BINS))
    return np.sum([ratio((residual @ rows) ** 2, rows.sum(axis=0), 0) for rows in inside], axis=0)
