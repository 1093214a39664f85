"""The failure-risk model as it is deployed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.risk.features import Features
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.flags import Flag
from forewarn.models.predictors import Blend, Calibration, first_rule
from forewarn.scoring.model import Alarm, Assessment


@dataclass(frozen=True)
class Variant:
    predictor: Blend
    calibration: Calibration
    importance: Array  # the model's own measure, by feature
    threshold: float = 0.5


@dataclass(frozen=True)
class RiskModel:
    name: str
    features: Features
    typical: Array  # each feature's median on healthy training rows
    full: Variant
    without_life: Variant | None = None  # for machines whose early life was never seen
    policy: Policy = field(default_factory=Policy)

    @property
    def columns(self) -> list[str]:
        return ["risk"]

    @property
    def alarm(self) -> Alarm:
        return Alarm("alarm", "reason", self.policy, warm_up=self.features.reach)

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        features, has_baseline = self.features.transform(batch), batch.has_baseline
        risk, excess = self.risks(features, has_baseline)
        incomplete: Array = np.isnan(np.hstack([batch.sensors, batch.categories])).sum(axis=1) > 0
        if incomplete.any():
            incomplete[incomplete] = self.missing_key_inputs(
                features[incomplete], has_baseline[incomplete]
            )
        flags = None
        if self.without_life:
            flags = Flag.WARM_UP * batch.in_baseline | Flag.NO_BASELINE * batch.lacks_baseline
        return Assessment(
            {"risk": risk},
            excess,
            lambda on: [self.reasons(features[on], has_baseline[on])],
            inconclusive=incomplete,
            flags=flags,
        )

    def variants(self, has_baseline: Array) -> list[tuple[Variant, Array | slice]]:
        """Each variant that is needed, and its rows."""
        if self.without_life is None or has_baseline.all():
            return [(self.full, slice(None))]
        both = [
            (self.full, np.flatnonzero(has_baseline)),
            (self.without_life, np.flatnonzero(~has_baseline)),
        ]
        return [(variant, rows) for variant, rows in both if len(rows)]

    def risks(self, features: Array, has_baseline: Array) -> tuple[Array, Array]:
        """Each row's risk, and how far that is above its threshold.

        A row that lacks three quarters of its readings is not judged.
        """
        risk, excess = np.empty((2, len(features)))
        for variant, rows in self.variants(has_baseline):
            risk[rows] = variant.calibration(variant.predictor.scores(features[rows]))
            excess[rows] = risk[rows] - variant.threshold
        sensors = len(self.features.derived.sensors)
        blind = np.isnan(features[:, :sensors]) @ self._reliance >= 0.75
        risk[blind] = excess[blind] = np.nan
        return risk, excess

    def missing_key_inputs(self, features: Array, has_baseline: Array) -> Array:
        """Rows that lack readings on which a third of the model rests, so quiet proves nothing."""
        lost = np.zeros(len(features))
        for variant, rows in self.variants(has_baseline):
            lost[rows] = np.isnan(features[rows]) @ variant.importance
        return lost > 1 / 3

    @cached_property
    def _sources(self) -> dict[str, Array]:
        """By reading, the features that describe it; the reading itself comes first."""
        sources = np.array([feature.source for feature in self.features.described])
        return {str(name): np.flatnonzero(sources == name) for name in dict.fromkeys(sources)}

    @cached_property
    def _reliance(self) -> Array:
        usable = np.isfinite(self.typical[: len(self.features.derived.sensors)])
        return usable / max(usable.sum(), 1)

    def reasons(self, features: Array, has_baseline: Array) -> Array:
        """Why each row is at risk: the rule that it meets, or the readings that drove it."""
        reasons = np.empty(len(features), object)
        for variant, rows in self.variants(has_baseline):
            own, rules = features[rows], variant.predictor.rules
            met = first_rule(rules, own)
            texts = np.array([*(rule.text(self.features.described) for rule in rules), ""], object)[
                met
            ]
            if (met < 0).any():
                texts[met < 0] = self._drivers(variant, own[met < 0])
            reasons[rows] = texts
        return reasons

    def _drivers(self, variant: Variant, features: Array, most: int = 6) -> list[str]:
        """The two readings that, put back to their usual values, lower the score most."""
        weight = {
            name: variant.importance[columns].sum() for name, columns in self._sources.items()
        }
        suspects = [
            self._sources[name] for name in sorted(weight, key=lambda name: -weight[name])[:most]
        ]
        restored = np.tile(features, (len(suspects) + 1, 1, 1))
        for trial, columns in zip(restored, suspects, strict=False):
            trial[:, columns] = self.typical[columns]
        scores = variant.predictor.scores(restored.reshape(-1, features.shape[1])).reshape(
            len(restored), -1
        )
        drops = (scores[-1] - scores[:-1]).T
        return [
            ", ".join(
                self._reading(row, suspects[at][0])
                for at in order
                if drop[at] >= drop[order[0]] / 4 > 0 or at == order[0]
            )
            for row, drop, order in zip(
                features, drops, np.argsort(-drops, kind="stable")[:, :2], strict=True
            )
        ]

    def _reading(self, row: Array, column: int) -> str:
        feature, value = self.features.described[column], row[column]
        if np.isnan(value):
            return f"{feature.name} missing"
        if feature.levels:
            return f"{feature.name} {feature.levels[int(value)]}"
        return f"{feature.name} {value:.6g} (usual {self.typical[column]:.6g})"
