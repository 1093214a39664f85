"""Learning what is normal, with limits set on healthy readings that the fit has not seen."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from forewarn.alarms.policy import Policy
from forewarn.analyses.health import params
from forewarn.analyses.health.bands import Bands
from forewarn.analyses.health.monitor import RATES, Gauge, HealthMonitor, View
from forewarn.analyses.health.normal import Method, Mixture, Normal
from forewarn.analyses.prepared import PreparedData
from forewarn.core import parallel
from forewarn.core.arrays import Array, at_random, mean_and_scale, runs, varying
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Alarm
from forewarn.dataset.dataset import LIFE, UNIT
from forewarn.dataset.split import LEAST_MACHINES, Sides
from forewarn.features.lives import LEAST_LIVES
from forewarn.features.windows import window_mean
from forewarn.sources.names import require
from forewarn.sources.schema import Schema

FITTED_ROWS = 50_000
_MIXTURE_ROWS = 4_000
_MIXTURE_COMPONENTS = 10
_BLOCKS = 5
_LEAST_ROWS = 30
_LEAST_VARIANCE = 1e-4  # of a standardised input; sensors that copy each other leave none

warnings.filterwarnings("ignore", category=ConvergenceWarning)  # the limits are measured anyway


@dataclass(frozen=True)
class Reference:
    """Healthy inputs in order of machine and time, and a sample of all rows to scale on."""

    healthy: Array
    life: Array
    block: Array  # rows of a block are held out together
    everything: Array | None = None

    @classmethod
    def of(cls, inputs: Array, life: Array, machine: Array, shuffled: bool) -> Self:
        """Whole machines or long blocks, so that neither offsets nor autocorrelation flatter."""
        machines, position = np.unique(machine, return_inverse=True)
        if len(machines) < LEAST_MACHINES:
            rows = np.arange(len(inputs))
            position = rows if shuffled else rows * _BLOCKS // len(rows)
        return cls(inputs, life, position % _BLOCKS)


def fit_normal(
    healthy: Array, everything: Array | None, settings: params.Health, gaussians: int
) -> Normal:
    """Without a mixture if `gaussians` is 0."""
    healthy = at_random(healthy, FITTED_ROWS)
    basis = healthy if everything is None else everything
    mean, scale = mean_and_scale(basis)
    scaled = np.nan_to_num((basis - mean) / scale)
    spread, axes = (part[..., ::-1] for part in np.linalg.eigh(scaled.T @ scaled / len(scaled)))
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    shares = spread.cumsum() / max(spread.sum(), _LEAST_VARIANCE)
    wanted = settings.components
    count = min(int(wanted if wanted >= 1 else np.searchsorted(shares, wanted) + 1), len(axes))
    scaled = np.nan_to_num((healthy - mean) / scale)
    centre = scaled.mean(axis=0)
    variances = np.maximum(((scaled - centre) @ axes).var(axis=0), _LEAST_VARIANCE)
    residual = float(variances[count:].mean()) if count < len(axes) else 1.0
    explained = float(shares[count - 1])
    normal = Normal(mean, scale, axes[:, :count], variances[:count], residual, explained, centre)
    if not gaussians:
        return normal
    fitted = _fit_mixture(_mixture_points(normal, healthy), gaussians)
    mixture = Mixture(fitted.weights_, fitted.means_, fitted.precisions_cholesky_)
    return replace(normal, mixture=mixture)


def _mixture_points(normal: Normal, healthy: Array) -> Array:
    return normal.components(at_random(healthy, _MIXTURE_ROWS))[:, :_MIXTURE_COMPONENTS]


def _fit_mixture(points: Array, gaussians: int) -> GaussianMixture:
    mixture = GaussianMixture(
        gaussians, reg_covar=_LEAST_VARIANCE, init_params="k-means++", random_state=0
    )
    return mixture.fit(points)


def mixture_criteria(reference: Reference, settings: params.Health) -> list[float]:
    """AIC or BIC for 1, 2, ... Gaussians, in the space where the mixture is fitted."""
    normal = fit_normal(reference.healthy, reference.everything, settings, gaussians=0)
    points = _mixture_points(normal, reference.healthy)
    sizes = range(1, max(min(settings.max_mixture, len(points) // _LEAST_ROWS), 1) + 1)
    return [getattr(_fit_mixture(points, size), settings.criterion)(points) for size in sizes]


Scoring = Callable[[Normal, Array], Array]


def limits_of(
    reference: Reference,
    settings: params.Health,
    gaussians: int,
    policy: Policy,
    scorings: list[Scoring],
) -> list[list[float]]:
    """For each scoring, the limits over which the alarm is on at RATES, then at the user's rate."""
    scores = np.empty((len(scorings), len(reference.healthy)))
    unseen = settings.limits_on == "unseen"
    for block in np.unique(reference.block * unseen):
        held = reference.block * unseen == block
        fitted = reference.healthy[at_random(np.flatnonzero(held != unseen), FITTED_ROWS)]
        normal = fit_normal(fitted, reference.everything, settings, gaussians)
        scores[:, held] = [scoring(normal, reference.healthy[held]) for scoring in scorings]
    levels = 1 - np.array([*RATES, settings.rate])
    sustained = (policy.sustained_by_life(own, reference.life).clip(0) for own in scores)
    return [(np.quantile(own, levels) * settings.margin + 1e-9).tolist() for own in sustained]


def _scoring(method: Method) -> Scoring:
    return lambda normal, inputs: normal.score(inputs, method)


def fit_gauge(
    view: View, reference: Reference, settings: params.Health, policy: Policy, both: bool
) -> Gauge:
    """With limits for both methods, or only for the one that alarms."""
    methods: list[Method] = ["t2", "mixture"] if both else [settings.method]
    gaussians = 0
    if "mixture" in methods:
        gaussians = 1 + int(np.argmin(mixture_criteria(reference, settings)))
    limits = limits_of(reference, settings, gaussians, policy, list(map(_scoring, methods)))
    normal = fit_normal(reference.healthy, reference.everything, settings, gaussians)
    return Gauge(view, normal, dict(zip(methods, limits, strict=True)), view.relative)


@dataclass(frozen=True)
class Learner:
    data: PreparedData
    settings: params.Health
    alarm: Alarm

    @property
    def schema(self) -> Schema:
        return self.data.dataset.schema

    @cached_property
    def policy(self) -> Policy:
        return Policy.from_params(self.alarm, self.schema, self.data.dataset.horizon)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.data.sample()

    @cached_property
    def sides(self) -> Sides:
        return self.data.split.sides(self.table)

    @cached_property
    def bands(self) -> Bands:
        return Bands.of(self.table, self.data.dataset, self.sides.train, self.settings)

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        """Each row's position in its run, or -1, and whether it is in its baseline."""
        position, in_baseline = np.full(len(self.table), -1), np.zeros(len(self.table), bool)
        for batch in self.data.batches(self.table):
            position[batch.rows], in_baseline[batch.rows] = batch.position, batch.in_baseline
        return position, in_baseline

    def inputs(self, view: View) -> Array:
        inputs = np.full((len(self.table), len(view.columns)), np.nan)
        for batch in self.data.batches(self.table):
            inputs[batch.rows] = view.transform(batch)
        return inputs

    def warmed_up(self, view: View) -> Array:
        position, in_baseline = self._places
        return (position >= view.reach) & ~(in_baseline & view.relative)

    @cached_property
    def _view(self) -> View:
        sensors, settings = self.schema.sensors, self.settings
        names = [require(name, sensors, "health.sensors") for name in settings.sensors or sensors]
        values = self.table.loc[self.sides.train, sensors].to_numpy(float)
        moving = varying(values)
        columns = [at for at, name in enumerate(sensors) if name in names and moving[at]]
        if not columns:
            raise UnsupportedError("no sensor varies among the training rows.")
        if not self.schema.series:
            return View(columns, [], 1)
        named = [require(name, sensors, "health.drifting") for name in settings.drifting or []]
        drifting = [at for at, column in enumerate(columns) if sensors[column] in named]
        smoothing = self.schema.clock.readings(settings.smoothing, "health.smoothing")
        return View(columns, drifting, smoothing)

    def reference(self, view: View) -> Reference:
        inputs, usable = self.inputs(view), self.sides.train & self.warmed_up(view)
        healthy = usable & self.bands.healthy
        if healthy.sum() < _LEAST_ROWS:
            raise UnsupportedError(
                f"only {healthy.sum()} training rows are healthy; the monitor needs {_LEAST_ROWS}."
            )
        life, machine = self.table[LIFE].to_numpy(), self.table[UNIT].cat.codes.to_numpy()
        shuffled = self.data.split.kind == "row"
        reference = Reference.of(inputs[healthy], life[healthy], machine[healthy], shuffled)
        if self.settings.scale_on == "all":
            return replace(reference, everything=at_random(inputs[usable], FITTED_ROWS))
        return reference

    def _fleet_gauge(self, view: View) -> Gauge:
        return fit_gauge(view, self.reference(view), self.settings, self.policy, both=True)

    def _relative_gauge(self) -> Gauge | None:
        """Without times nothing tells a machine's start from a slice of its later life."""
        lives = self.table[LIFE][self.sides.train & self.bands.healthy & ~self._places[1]].nunique()
        if not (self.settings.own_baseline and self.schema.time and lives >= LEAST_LIVES):
            return None
        try:
            return self._fleet_gauge(replace(self._view, relative=True))
        except UnsupportedError:
            return None

    def _own_gauges(self) -> dict[str, Gauge]:
        """Each from its machine's first baseline alone, with no label."""
        if not self.schema.series:
            raise UnsupportedError("health.scope is machine, but the rows are snapshots.")
        machine, life = self.table[UNIT].cat.codes.to_numpy(), self.table[LIFE].to_numpy()
        early = np.flatnonzero(self._places[1])
        by_machine = (early[run] for run in runs(machine[early]))
        firsts = [rows[life[rows] == life[rows[0]]] for rows in by_machine]
        view = self._view
        if self.settings.drifting is None:
            values = self.table[self.schema.sensors].to_numpy(float)[:, view.columns]
            view = replace(view, drifting=_drifting([values[rows] for rows in firsts]))
        firsts = [rows for rows in firsts if len(rows) >= view.reach + _LEAST_ROWS]
        if not firsts:
            raise UnsupportedError(
                f"a model for each machine needs a history.baseline of {view.reach + _LEAST_ROWS} "
                "readings or more."
            )
        inputs = self.inputs(view)
        baselines = [inputs[rows[view.reach :]] for rows in firsts]
        shared = view, self.settings, self.policy
        gauges = parallel.each(_own_gauge, baselines, shared, "machines")
        return dict(zip(self.table[UNIT].iloc[[rows[0] for rows in firsts]], gauges, strict=True))

    def monitor(self) -> HealthMonitor:
        return HealthMonitor(
            self.schema.sensors,
            self.settings.method,
            self._fleet_gauge(self._view),
            self._relative_gauge(),
            self._own_gauges() if self.settings.scope == "machine" else {},
            self.policy,
        )


def _own_gauge(shared: tuple[View, params.Health, Policy], inputs: Array) -> Gauge:
    view, settings, policy = shared
    alone = np.zeros(len(inputs))
    reference = Reference.of(inputs, alone, alone, shuffled=False)
    return replace(fit_gauge(view, reference, settings, policy, both=False), needs_baseline=True)


def _drifting(baselines: list[Array]) -> list[int]:
    """Sensors whose baselines wander: most of their variance survives heavy smoothing."""
    shares = []
    for values in baselines:
        width = max(len(values) // 8, 1)
        slow = mean_and_scale(window_mean(values, width)[width - 1 :])[1]
        shares.append(np.where(varying(values), (slow / mean_and_scale(values)[1]) ** 2, 0))
    return np.flatnonzero(np.median(shares, axis=0) > 0.5).tolist()
