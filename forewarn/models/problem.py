"""Rows made ready for fitting: sampled, cut into folds, and encoded inside each fold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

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
_MOST_SPARED = 0.5  # of the inputs kept: those that matter only together with others
ALL_ROWS = -1  # in place of a fold's number


@dataclass(frozen=True)
class Sample:
    """Rows to fit on, with an encoding learned from them alone."""

    encoding: Encoding
    inputs: Array  # encoded, with missing readings still NaN
    label: Array
    weight: Array

    @cached_property
    def filled(self) -> Array:
        """The inputs with a median for each missing reading."""
        missing = np.isnan(self.inputs)
        return np.where(missing, self.encoding.fill, self.inputs) if missing.any() else self.inputs


@dataclass(frozen=True)
class Problem:
    """Labelled rows of features, and their folds."""

    matrix: Array
    label: Array
    weight: Array
    folds: Folds
    features: list[Feature]
    allowed: Array  # (each fold, then all rows) × features: which a model may use
    settings: params.Compare
    is_history: bool = False  # neighbouring rows say nearly the same, and share their failure
    most_fitted: int | None = None  # rows; a fit on more is made on a weighted sample

    def take(self, rows: Array) -> Self:
        """These rows alone."""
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
        """With only those of its features that are `allowed`."""
        return replace(self, allowed=self.allowed & allowed)

    def sample(self, rows: Array, fold: int = ALL_ROWS) -> Sample:
        """These rows, with the features that this fold may use."""
        kept, share = weighted_sample(self.label[rows], self.most_fitted or len(rows))
        rows = rows[kept]
        matrix, label, most = self.matrix[rows], self.label[rows], self.settings.max_inputs
        encoding = _encoding(matrix, label, self.features, self.allowed[fold], most)
        inputs = encoding.apply(matrix, filled=False)
        return Sample(encoding, inputs, label, self.weight[rows] * share)

    @cached_property
    def prepared(self) -> list[tuple[Sample, Array]]:
        """For each fold, what it fits on and the rows that it validates."""
        return [(self.sample(fit, fold), rows) for fold, (fit, rows) in enumerate(self.folds)]

    def precision(self, fold: int, scores: Array) -> float:
        """The average precision of scores for the rows that this fold validates."""
        rows = self.prepared[fold][1]
        return float(np.nan_to_num(average_precision(self.label[rows], scores, self.weight[rows])))

    def trial(self, recipe: Recipe, fold_scores: list[Array]) -> Trial:
        """From each fold's scores for the rows that it validates."""
        scores = np.full(len(self.label), np.nan)
        for (_, rows), of_fold in zip(self.prepared, fold_scores, strict=True):
            scores[rows] = of_fold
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
        ranked = np.argsort(-dependence(inputs, label[rows]), kind="stable")
        spared = [at for at in ranked if _is_context(features[columns[at]])]
        kept = np.sort(
            pd.unique(np.r_[spared[: int(_MOST_SPARED * most)], ranked].astype(int))[:most]
        )
    return Encoding(columns[kept], levels[kept], medians(inputs[:, kept]))


def _is_context(feature: Feature) -> bool:
    """Not a sensor: an age, or something from the plant's other tables."""
    return feature.kind == "record" or (feature.kind == "life" and feature.name == feature.source)


def dependence(inputs: Array, label: Array) -> Array:
    """Chi-squared of the label over each input's deciles, which also sees a limit on both sides."""
    ordered = np.sort(inputs, axis=0)
    edges = ordered[np.arange(1, _SCREENING_BINS) * len(inputs) // _SCREENING_BINS]
    bins = np.sum([inputs > edge for edge in edges], axis=0, dtype=np.int8)
    residual = label - label.mean()
    inside = (bins == number for number in range(_SCREENING_BINS))
    return np.sum([ratio((residual @ rows) ** 2, rows.sum(axis=0), 0) for rows in inside], axis=0)
