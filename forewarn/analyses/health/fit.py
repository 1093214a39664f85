"""Fitting the health monitor to a project's data."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Literal

import numpy as np
import pandas as pd

from forewarn.alarms.policy import Policy
from forewarn.analyses.health import profiles
from forewarn.analyses.health.bands import Bands
from forewarn.analyses.health.chart_monitor import ChartMonitor
from forewarn.analyses.health.collect import LEAST_ROWS, Collected, Request, Rows, collect
from forewarn.analyses.health.fit_charts import ChartSettings, fit_profile
from forewarn.analyses.health.fit_pca import PCAFitter, alarm_limits
from forewarn.analyses.health.healthy_rows import HealthyRows
from forewarn.analyses.health.inputs import Inputs, instrument_error
from forewarn.analyses.health.monitor import HealthMonitor
from forewarn.analyses.health.params import Health
from forewarn.analyses.health.pca_monitor import PCAChart, PCAMonitor, View
from forewarn.analyses.health.self_scaling import SelfScaling
from forewarn.analyses.prepared import PreparedData
from forewarn.core import params
from forewarn.core.arrays import Array, at_random, varying
from forewarn.core.errors import UnsupportedError
from forewarn.dataset.dataset import LIFE, Dataset
from forewarn.sources.names import require

_CELLS = 400_000  # rows × inputs behind one profile ...
_ROW_BOUNDS = (5_000, 24_000)  # ... within these rows
_ROWS_OF_FEW_MACHINES = 3_000  # of each, so that it can have a model of its own
_ROWS_OF_MANY_MACHINES = 300
_FLEET_CELLS = 10_000_000  # rows × inputs of all those machines that are held at once
_PCA_ROWS = 50_000
_PLAIN_ROWS, _PLAIN_PARTITIONS = 10_000, 8


@dataclass(frozen=True)
class Learned:
    """A monitor, and what it was fitted to."""

    monitor: HealthMonitor
    healthy: Collected
    pca: PCAFitter | None = None  # for the published methods


@dataclass(frozen=True)
class Fitted:
    """The monitor with its training rows, and the learner that evaluation draws on."""

    learned: Learned
    learner: "Learner"


def fit_health(data: PreparedData, settings: Health, alarm: params.Alarm) -> Fitted:
    """From the training rows alone."""
    learner = Learner(data, settings, _policy(alarm, data.dataset))
    return Fitted(learner.learn(), learner)


def _policy(alarm: params.Alarm, dataset: Dataset) -> Policy:
    """The default waits for a second reading, which a horizon of a few readings cannot afford."""
    policy = Policy.from_params(alarm, dataset.schema, dataset.horizon)
    is_default = (alarm.k, alarm.n) == (params.Alarm().k, params.Alarm().n)
    is_brief = (dataset.horizon or np.inf) <= policy.n * dataset.schema.clock.step
    return replace(policy, k=1, n=1) if is_default and is_brief else policy


@dataclass(frozen=True)
class Learner:
    """What every fit to this data shares."""

    data: PreparedData
    settings: Health
    policy: Policy

    @cached_property
    def _train(self) -> pd.DataFrame:
        sample = self.data.sample()
        return self.data.split.censored(sample[self.data.rows_on("train", sample)])

    @cached_property
    def _readings(self) -> Array:
        readings = self._train[self.data.dataset.schema.sensors].to_numpy(float)
        return self.data.transforms.validity.without_sentinels(readings)

    @cached_property
    def bands(self) -> Bands:
        """Which rows are healthy."""
        return Bands.from_training_rows(self._train, self.data.dataset, self.settings)

    @property
    def from_baselines(self) -> bool:
        """Whether each machine is to get a model from its first readings alone."""
        return self.settings.scope == "machine" and self.settings.method == "charts"

    @cached_property
    def named_sensors(self) -> list[int]:
        """The sensors that the params ask to watch and that have readings."""
        sensors = self.data.dataset.schema.sensors
        present = np.isfinite(self._readings).sum(axis=0) > 0
        named = {
            require(name, sensors, "health.sensors") for name in self.settings.sensors or sensors
        }
        return [at for at, name in enumerate(sensors) if name in named and present[at]]

    def _request(self, inputs: Inputs, rows: Rows, budget: int | None = None) -> Request:
        """For a sample that gives every machine its share of about `budget` rows."""
        machines = max(self.data.dataset.lives["machine"].nunique(), 1)
        every = 1
        if self.data.split.training_rows <= (budget or self._most_rows):
            shares, least = 1, LEAST_ROWS
        elif not self.data.dataset.schema.series:
            shares, least = len(self.data.partitions), LEAST_ROWS
        elif budget is None and machines <= profiles.MOST_MACHINE_MODELS:
            shares, least = machines, _ROWS_OF_FEW_MACHINES
        else:
            shares, least = machines, _ROWS_OF_MANY_MACHINES
            if budget is None and rows == "train":
                every = ceil(machines * least * len(inputs.columns) / _FLEET_CELLS)
        most = max((budget or self._most_rows) // shares, least)
        return Request(inputs, self.bands, rows, most, every)

    def learn(self) -> Learned:
        """From the healthy training rows."""
        conditions, moving = self.data.transforms.conditions, np.asarray(varying(self._readings))
        watched = [at for at in self.named_sensors if not (conditions and at in conditions.sensors)]
        if not moving[watched].any():
            raise UnsupportedError("no sensor varies among the training rows.")
        if self.settings.method == "charts":
            return self._learn_charts(watched)
        return self._learn_pca([at for at in watched if moving[at]])

    @property
    def _most_rows(self) -> int:
        return int(np.clip(_CELLS // len(self.named_sensors), *_ROW_BOUNDS))

    def _learn_charts(self, watched: list[int]) -> Learned:
        schema, life = self.data.dataset.schema, self._train[LIFE].to_numpy()
        inputs = Inputs.from_readings(self._readings, life, schema.sensors, watched, schema.series)
        error = instrument_error(at_random(self._readings, _ROW_BOUNDS[0]))[inputs.columns]
        dated = schema.clock.kind == "dates"
        settings = ChartSettings(
            self.settings.rate,
            self.settings.margin,
            self.policy,
            schema.series,
            dated,
            self._most_rows,
            error * inputs.of_kind("level"),
        )
        healthy = collect(self.data, self._request(inputs, "train"))
        rows = healthy.rows.thinned(self._most_rows)
        charts = ChartMonitor(inputs, [fit_profile(rows, rows.blocks_of_machines(), settings)])
        # Without times, nothing tells a machine's start from a slice of its later life.
        if schema.series and schema.time:
            charts = profiles.with_baseline_profile(charts, healthy.rows, settings)
            if scaling := SelfScaling.if_needed(healthy.rows):
                request = replace(self._request(inputs, "train"), self_scaling=scaling)
                rows = collect(self.data, request).rows
                charts = profiles.with_self_scaled_profile(charts, scaling, rows, settings)
        if self.from_baselines:
            healthy = self._baselines(inputs)
            charts = profiles.with_machine_models(
                charts, healthy.rows, healthy.machines, settings, True
            )
        elif schema.series and dated:  # under a counter, a name may come back as another machine
            own_models = self.settings.scope == "auto"
            charts = profiles.with_known_machines(charts, healthy, settings, own_models)
        return Learned(HealthMonitor(schema.sensors, self.policy, charts), healthy)

    def _baselines(self, inputs: Inputs) -> Collected:
        if not self.data.dataset.schema.series:
            raise UnsupportedError("health.scope is machine, but the rows are snapshots.")
        if self.data.transforms.baseline < LEAST_ROWS:
            raise UnsupportedError(
                f"a model for each machine needs a history.baseline of at least {LEAST_ROWS}."
            )
        return collect(self.data, self._request(inputs, "baselines"))

    def _learn_pca(self, watched: list[int]) -> Learned:
        settings, inputs = self.settings, Inputs.levels(watched)
        method: Literal["t2", "mixture"] = "t2" if settings.method == "t2" else "mixture"
        request = replace(self._request(inputs, "train", _PCA_ROWS), screened=False)
        healthy, basis = collect(self.data, request), None
        if settings.scale_on == "all":
            every_row = replace(request, bands=Bands(["all rows"], ""))
            basis = at_random(collect(self.data, every_row).rows.values, _PCA_ROWS)
        fitter = PCAFitter(healthy.rows.thinned(_PCA_ROWS), basis, settings)
        gaussians = (
            0 if method == "t2" else 1 + int(np.argmin(fitter.criteria(settings.components)))
        )
        model, scores = fitter.fit(
            settings.components, gaussians, [lambda model, rows: model.score(rows, method)]
        )
        limit = float(alarm_limits(scores[0], self.policy, [settings.rate])[0]) * settings.margin
        detector = PCAMonitor(method, PCAChart(View(watched), model, limit))
        monitor = HealthMonitor(self.data.dataset.schema.sensors, self.policy, detector)
        return Learned(monitor, healthy, fitter)

    def uncorrected(self) -> HealthyRows:
        """The healthy training rows as a plain monitor would have them."""
        data = replace(self.data, transforms=replace(self.data.transforms, conditions=None))
        request = self._request(Inputs.levels(self.named_sensors), "train", _PLAIN_ROWS)
        return collect(data.in_part(_PLAIN_PARTITIONS), request).rows.thinned(_PLAIN_ROWS)
