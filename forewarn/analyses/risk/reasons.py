"""Why a row is at risk, in words: the rule that it meets, or the inputs that drove its score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.analyses.risk.features import CORRECTED, Features
from forewarn.core.arrays import Array
from forewarn.models.predictors import Blend, first_rule

_MOST_SUSPECTS = 6
_MORE_WITH_RECORDS = 8
_MOST_NAMED = 2
_LEAST_SHARE = 0.25  # of the strongest input's effect, for another to be named too


@dataclass(frozen=True)
class Reasons:
    """`typical` is each feature's median on healthy training rows."""

    features: Features
    typical: Array

    def for_rows(self, predictor: Blend, importance: Array, matrix: Array) -> Array:
        """A text for each row of the feature matrix."""
        rules = predictor.rules
        met = first_rule(rules, matrix)
        texts = np.array([*(rule.text(self.features.described) for rule in rules), ""], object)[met]
        if (met < 0).any():
            texts[met < 0] = self._drivers(predictor, importance, matrix[met < 0])
        return texts

    @cached_property
    def _sources(self) -> list[Array]:
        """For each reading, the features that describe it, and first the one to quote."""
        # A raw reading that moves with the operating conditions says little beside its median.
        quoted = np.array([name.endswith(CORRECTED) for name in self.features.names])
        columns = self.features.sources.values()
        return [group[np.argsort(~quoted[group], kind="stable")] for group in columns]

    def _drivers(self, predictor: Blend, importance: Array, matrix: Array) -> list[str]:
        """The readings that, put back to their usual values, lower the score most."""
        by_weight = sorted(self._sources, key=lambda columns: -importance[columns].sum())
        suspects = by_weight[
            : _MOST_SUSPECTS + (_MORE_WITH_RECORDS if self.features.records else 0)
        ]
        scores = predictor.scores(matrix)
        drops = np.empty((len(matrix), len(suspects)))
        for at, columns in enumerate(suspects):
            restored = matrix.copy()
            restored[:, columns] = self.typical[columns]
            drops[:, at] = scores - predictor.scores(restored)
        texts = []
        strongest = np.argsort(-drops, kind="stable")[:, :_MOST_NAMED]
        for row, drop, (first, *others) in zip(matrix, drops, strongest, strict=True):
            named = [first, *(at for at in others if drop[at] >= _LEAST_SHARE * drop[first] > 0)]
            texts.append(", ".join(self._reading(row, suspects[at][0]) for at in named))
        return texts

    def _reading(self, row: Array, column: int) -> str:
        feature, value = self.features.described[column], row[column]
        if np.isnan(value):
            return f"{feature.name} missing"
        if feature.levels:
            return f"{feature.name} {feature.levels[int(value)]}"
        return f"{feature.name} {value:.6g} (usual {self.typical[column]:.6g})"
