"""The failure-risk model as it is deployed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.risk.features import Features
from forewarn.analyses.risk.reasons import Reasons
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.flags import Flag
from forewarn.models.predictors import Blend, Calibration, Trees
from forewarn.scoring.model import Alarm, Assessment

NEVER = 1 + 1e-9  # a threshold that no risk reaches
_BLIND_SHARE = 0.75  # of a row's sensors: with so many missing, it is not judged
_KEY_SHARE = 1 / 3  # of the model's importance: with so much missing, quiet proves nothing


@dataclass(frozen=True)
class Variant:
    """A fitted model with its threshold."""

    predictor: Blend
    calibration: Calibration
    importance: Array  # the model's own measure, by feature
    threshold: float = 0.5

    def risk(self, matrix: Array) -> Array:
        """For each row of features, the probability of failure."""
        return self.calibration(self.predictor.scores(matrix))


@dataclass(frozen=True)
class KindModel:
    """What will fail, given that something will. The trees have an output for each name."""

    names: list[str]
    trees: Trees

    def likeliest(self, matrix: Array) -> Array:
        """For each row of features, a position in `names`."""
        return self.trees.ensemble.predict(self.trees.encoding.apply(matrix)).argmax(axis=1)


@dataclass(frozen=True)
class RiskModel:
    """The frozen model: its inputs, one or two variants, and when its risk is an alarm."""

    name: str
    features: Features
    typical: Array  # each feature's median on healthy training rows
    full: Variant
    without_life: Variant | None = None  # for machines whose early life was never seen
    policy: Policy = field(default_factory=Policy)
    min_lead: float = 0  # in the clock's units; an alarm that leaves less is no catch
    kinds: KindModel | None = None
    uses_sensors: bool = True  # False where age alone predicted as well

    @property
    def columns(self) -> list[str]:
        """Its scored figures."""
        return ["risk"]

    @property
    def alarm(self) -> Alarm:
        """Its scored alarm."""
        details = ("failure_kind",) if self.kinds else ()
        return Alarm(
            "alarm",
            "reason",
            self.policy,
            warm_up=self.features.reach,
            details=details,
            min_lead=self.min_lead,
        )

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        """As `FrozenModel.assess`."""
        return self.assess_features(self.features.transform(batch), batch)

    def assess_features(self, matrix: Array, batch: Batch) -> Assessment:
        """Given the batch's rows × features."""
        has_baseline = batch.has_baseline
        risk, excess = self.risks(matrix, has_baseline)
        inputs = [batch.sensors, batch.categories, matrix[:, self._from_records]]
        incomplete: Array = np.isnan(np.hstack(inputs)).sum(axis=1) > 0
        if incomplete.any():
            incomplete[incomplete] = self.missing_key_inputs(
                matrix[incomplete], has_baseline[incomplete]
            )
        filling = self.features.filling(batch)
        flags = Flag.WARM_UP * filling
        if self.without_life:
            flags |= Flag.WARM_UP * batch.in_baseline | Flag.NO_BASELINE * batch.lacks_baseline
        return Assessment(
            {"risk": risk},
            excess,
            lambda on: self._texts(matrix[on], has_baseline[on]),
            inconclusive=incomplete | filling,
            flags=flags,
        )

    def risks(self, matrix: Array, has_baseline: Array) -> tuple[Array, Array]:
        """Each row's risk, and how far that is above its threshold; NaN if it is not judged."""
        risk, excess = np.empty((2, len(matrix)))
        for variant, rows in self._variants(has_baseline):
            risk[rows] = variant.risk(matrix[rows])
            excess[rows] = risk[rows] - variant.threshold
        missing = np.isnan(matrix[:, : len(self._sensor_shares)])
        blind = missing @ self._sensor_shares >= _BLIND_SHARE
        risk[blind] = excess[blind] = np.nan
        return risk, excess

    def missing_key_inputs(self, matrix: Array, has_baseline: Array) -> Array:
        """Which rows lack inputs on which much of the model rests."""
        lost = np.zeros(len(matrix))
        for variant, rows in self._variants(has_baseline):
            lost[rows] = np.isnan(matrix[rows]) @ variant.importance
        return lost > _KEY_SHARE

    def _variants(self, has_baseline: Array) -> list[tuple[Variant, Array | slice]]:
        """Each variant that is needed, and its rows."""
        if self.without_life is None or has_baseline.all():
            return [(self.full, slice(None))]
        both = [
            (self.full, np.flatnonzero(has_baseline)),
            (self.without_life, np.flatnonzero(~has_baseline)),
        ]
        return [(variant, rows) for variant, rows in both if len(rows)]

    @cached_property
    def _sensor_shares(self) -> Array:
        """Equal among the sensors that training had readings of."""
        usable = np.isfinite(self.typical[: len(self.features.derived.sensors)])
        return usable / max(usable.sum(), 1)

    @cached_property
    def _from_records(self) -> Array:
        return np.flatnonzero(self.features.of_kinds("record"))

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.features, self.typical)

    def _texts(self, matrix: Array, has_baseline: Array) -> list[Array]:
        """The reason for each row's alarm, and what is likely to fail."""
        reasons = np.empty(len(matrix), object)
        for variant, rows in self._variants(has_baseline):
            reasons[rows] = self._reasons.for_rows(
                variant.predictor, variant.importance, matrix[rows]
            )
        if not self.kinds:
            return [reasons]
        return [reasons, np.array(self.kinds.names, object)[self.kinds.likeliest(matrix)]]
