"""The default monitor, frozen: control charts against the best model that there is of a machine."""

from dataclasses import dataclass, field

import numpy as np

from forewarn.analyses.health.charts import WINDOW, NormalModel, by_model, chart, distances
from forewarn.analyses.health.findings import Findings
from forewarn.analyses.health.inputs import Inputs
from forewarn.analyses.health.self_scaling import SelfScaling
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.flags import Flag
from forewarn.scoring.model import Assessment


@dataclass(frozen=True)
class Profile:
    """A model of healthy running, with its limits."""

    model: NormalModel
    leniency: Array  # sensor charts × inputs: over 1 for a sensor that strays in healthy running
    usual: Array  # each chart's healthy median
    allowed: Array  # from there to its limit
    # For each input, the share of a life's early departure from `origin` that is expected to stay.
    baseline_gain: Array | None = None
    origin: Array | None = None
    waits_for_baseline: bool = False

    def scores(self, joint: Array, by_sensor: Array) -> Array:
        """Rows × charts, from a `Charted`: 0 is usual and 1 is the limit."""
        return (distances(joint, by_sensor, self.leniency) - self.usual) / self.allowed


@dataclass(frozen=True)
class ChartMonitor:
    """The first profile is the fleet's, and judges a machine of which nothing is known."""

    inputs: Inputs
    profiles: list[Profile]
    with_baseline: int = 0  # the profile for any other machine whose first readings were seen
    of_machine: dict[str, int] = field(default_factory=dict)  # profiles of machines in training
    self_scaling: SelfScaling | None = None  # used where it can be, in place of `with_baseline` ...
    self_scaled: int = 0  # ... with this profile
    offsets: dict[str, list[float]] = field(default_factory=dict)  # of those that share a profile

    @property
    def warm_up(self) -> int:
        """Mild faults show only in recent means, so quiet says little until they are half full."""
        return WINDOW // 2

    def assess(self, batch: Batch, sensors: list[str]) -> Assessment:
        """The score is the highest of the charts, each as a multiple of its limit."""
        inputs = self.inputs.transform(batch)
        chosen, offset, stretch = self._choose(batch, inputs)
        flags, inputs = self._flags(batch, chosen), (inputs - offset) / stretch
        if (doubt := self.inputs.doubt(batch)) is not None:
            centre = np.array([profile.model.centre for profile in self.profiles])[chosen]
            inputs -= (inputs - centre).clip(-doubt / stretch, doubt / stretch)
        judged = 2 * np.isnan(inputs).sum(axis=1) <= inputs.shape[1]
        judged &= flags & Flag.WARM_UP == 0
        inputs[~judged] = np.nan

        models = [profile.model for profile in self.profiles]
        charted = chart(models, chosen, inputs, batch.memory)
        by_chart = by_model(self.profiles, chosen, Profile.scores, charted.joint, charted.by_sensor)
        health = np.where(judged, by_chart.max(axis=1).clip(0), np.nan)
        findings = Findings(
            self.inputs, models, batch, sensors, chosen, offset, stretch, charted, by_chart, judged
        )
        return Assessment(
            {"health": health}, health - 1, findings.explain, None, flags, findings.expected
        )

    def _choose(self, batch: Batch, inputs: Array) -> tuple[Array, Array, Array]:
        """Each row's profile; and the offset and stretch that lead from it to the row's machine."""
        chosen = np.where(batch.has_baseline, self.with_baseline, 0)
        offset, stretch = np.zeros(inputs.shape), np.ones(inputs.shape)
        if self.of_machine:
            names, codes = batch.machine.names, batch.machine.codes
            known = np.array([self.of_machine.get(name, -1) for name in names])[codes]
            chosen = np.where(known >= 0, known, chosen)
            offset = np.array([self.offsets.get(name, offset[0]) for name in names])[codes]
        if self.self_scaling:
            mean, scatter, rows = self.self_scaling.learn(inputs, batch)
            rows &= chosen == self.with_baseline
            chosen[rows], offset[rows], stretch[rows] = self.self_scaled, mean[rows], scatter[rows]
        for number, profile in enumerate(self.profiles):
            if profile.baseline_gain is not None:
                rows = (chosen == number) & batch.has_baseline
                early = self.inputs.baseline(batch)[rows] - profile.origin - offset[rows]
                offset[rows] += profile.baseline_gain * np.nan_to_num(early)
        return chosen, offset, stretch

    def _flags(self, batch: Batch, chosen: Array) -> Array:
        flags = np.zeros(len(batch), np.int32)
        if self.with_baseline:
            shared = (chosen == 0) | (chosen == self.with_baseline)
            flags[shared & batch.lacks_baseline] |= Flag.NO_BASELINE
        waits = np.array([profile.waits_for_baseline for profile in self.profiles])[chosen]
        flags[waits & batch.in_baseline] |= Flag.WARM_UP
        return flags
