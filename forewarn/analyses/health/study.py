"""Fit the health monitor, and measure it on readings that it has not learned from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline, f_score
from forewarn.alarms.planning import Planning, plan
from forewarn.analyses.health.bands import Bands
from forewarn.analyses.health.learn import Learner, mixture_criteria
from forewarn.analyses.health.monitor import RATES, Gauge, HealthMonitor
from forewarn.analyses.health.normal import Method
from forewarn.analyses.health.picture import picture
from forewarn.analyses.health.results import HealthStudy
from forewarn.core.arrays import Array, at_random, evenly, ratio, runs
from forewarn.dataset.dataset import LABEL, LEFT, LIFE, OUTCOME_COLUMNS, TIME, UNIT, Dataset
from forewarn.dataset.split import Sides

_METHODS: dict[Method, str] = {"t2": "T² with Q", "mixture": "Gaussian mixture"}
_PLOTTED = 4_000
_CHARTS = 12
_CHART_POINTS = 600
_MOST_ALARMS = 1_000


def study_health(monitor: HealthMonitor, learner: Learner) -> HealthStudy:
    settings, bands, baseline = learner.settings, learner.bands, learner.data.transforms.baseline
    trial = _Trial(learner, learner.table, learner.data.dataset, learner.sides, bands, monitor)
    fleet = monitor.relative or monitor.absolute
    shown = next(iter(monitor.own.values()), fleet)
    reference = learner.reference(fleet.view)
    criteria = mixture_criteria(reference, settings)
    basis = bands.meaning + (", against each machine's own start" if monitor.relative else "")
    return HealthStudy(
        metrics=trial.metrics(),
        basis=f"each machine's own first {baseline} readings" if monitor.own else basis,
        judged="readings after the baseline" if monitor.own else "held-out readings",
        rate=settings.rate,
        limits_on=settings.limits_on,
        components=len(shown.normal.variances),
        explained=shown.normal.explained,
        gaussians=1 + int(np.argmin(criteria)),
        healthy_rows=len(reference.healthy),
        band_names=bands.names,
        criteria=pd.DataFrame(
            {"Gaussians": range(1, len(criteria) + 1), settings.criterion.upper(): criteria}
        ),
        limits=trial.limits(),
        bands=trial.by_band(),
        alarms=trial.alarms(),
        charts=trial.charts(),
        picture=picture(reference, settings, *trial.plotted(fleet)),
        planning=trial.planning(),
    )


@dataclass(frozen=True)
class _Trial:
    learner: Learner
    table: pd.DataFrame
    dataset: Dataset
    split: Sides
    bands: Bands
    monitor: HealthMonitor

    @cached_property
    def unseen(self) -> Array:
        """A machine's own model has seen only its baseline, and that is warm-up."""
        return self.split.test | self.table[UNIT].isin(list(self.monitor.own)).to_numpy()

    @cached_property
    def watched(self) -> Array:
        """The monitor learns from no failure, so where they are few, all of them test it."""
        few = bool(self.dataset.labelled and self.learner.data.split.no_risk_model)
        return self.unseen | few

    @cached_property
    def _scores(self) -> pd.DataFrame:
        scores = self.learner.data.scored(self.table, [self.monitor], self.watched, reasons=True)
        return scores.reindex(self.table.index)

    @property
    def health(self) -> Array:
        return self._scores["health"].to_numpy()

    @property
    def judged(self) -> Array:
        return ~np.isnan(self.health)

    @cached_property
    def on(self) -> Array:
        return self._scores["health_alarm"].to_numpy() == 1

    @cached_property
    def healthy(self) -> Array:
        """With no labels and no held-out first period, every held-out row is taken for healthy."""
        rows = self.judged & self.unseen
        known = rows & self.bands.healthy
        return known if known.any() or self.dataset.labelled else rows

    @cached_property
    def failing(self) -> Array:
        return self.judged & self.bands.failing

    def _rates(self, on: Array) -> dict[str, float]:
        found, false = on[self.failing].sum(), on[self.healthy].sum()
        f1 = f_score(found, self.failing.sum() - found, false) if self.failing.any() else np.nan
        return {
            "detection_rate": float(ratio(found, self.failing.sum())),
            "false_alarm_rate": float(ratio(false, self.healthy.sum())),
            "f1": float(f1),
        }

    def metrics(self) -> dict[str, float]:
        return self._rates(self.on)

    def limits(self) -> pd.DataFrame:
        """What each nominal rate achieves."""
        excess: dict[Method, Array] = {
            method: np.full((len(RATES), len(self.table)), np.nan) for method in _METHODS
        }
        for batch in self.learner.data.batches(self.table, self.watched):
            for gauge, at, inputs in self.monitor.gauges(batch):
                at = at[gauge.judges(batch, inputs)[at]]
                for method in list(excess) if len(at) else []:
                    if method not in gauge.limits:
                        del excess[method]
                        continue
                    limits = np.array(gauge.limits[method][: len(RATES)])[:, None]
                    excess[method][:, batch.rows[at]] = (
                        gauge.normal.score(inputs[at], method) - limits
                    )
        life, sustained = self.table[LIFE].to_numpy(), self.monitor.policy.sustained_by_life
        rows = [
            {
                "method": _METHODS[method],
                "nominal rate": rate,
                **self._rates(sustained(over, life) >= 0),
            }
            for method, by_rate in excess.items()
            for rate, over in zip(RATES, by_rate, strict=True)
        ]
        return pd.DataFrame(rows).dropna(axis=1).rename(columns=lambda name: name.replace("_", " "))

    def by_band(self) -> pd.DataFrame:
        last = np.diff(self.table[UNIT].cat.codes.to_numpy(), append=-1) != 0
        rows = []
        for band, name in enumerate(self.bands.names):
            own = self.judged & self.unseen & (self.bands.of_row == band)
            row = {
                "band": name,
                "readings": own.sum(),
                "share in alarm": ratio(self.on[own].sum(), own.sum())[()],
            }
            if self.dataset.horizon:
                row["machines' last readings"] = (own & last).sum()
                row["of them in alarm"] = self.on[own & last].sum()
            rows.append(row)
        return pd.DataFrame(rows)

    def alarms(self) -> pd.DataFrame:
        """Each raised alarm, and the sensors that drove it."""
        raised = self._scores["raised"].notna() if "raised" in self._scores else self.on
        rows = np.flatnonzero(raised)[:_MOST_ALARMS]
        reasons = self._scores["health_reason"].to_numpy()[rows]
        found = {
            "times the limit": self.health[rows],
            "band": np.array([*self.bands.names, "not known"])[self.bands.of_row[rows]],
            "driven by": reasons,
        }
        return self.dataset.keys(self.table.iloc[rows]).assign(**found)

    def charts(self) -> pd.DataFrame:
        """Control charts of machines spread through the fleet; a long one keeps its peaks."""
        rows = np.flatnonzero(self.judged)
        machines = [rows[run] for run in runs(self.table[UNIT].cat.codes.to_numpy()[rows])]
        kept = [rows[:0]]
        for own in (machines[at] for at in evenly(len(machines), _CHARTS)):
            parts = np.array_split(own, min(len(own), _CHART_POINTS))
            kept.append(np.array([part[self.health[part].argmax()] for part in parts]))
        rows = np.concatenate(kept)
        return pd.DataFrame(
            {
                "machine": self.table[UNIT].iloc[rows].astype(str).to_numpy(),
                "time": self.dataset.shown_times(self.table[TIME].to_numpy()[rows]),
                "health": self.health[rows],
                "alarm": self.on[rows],
                "failing": self.bands.failing[rows],
            }
        )

    def plotted(self, gauge: Gauge) -> tuple[Array, pd.DataFrame]:
        """Inputs of a sample of the training and test rows, failures included, and what each is."""
        failure, known = self.bands.failing.copy(), self.bands.of_row >= 0
        if self.dataset.horizon:
            failure &= self.table[LEFT].to_numpy() <= self.dataset.schema.clock.step
        chosen = np.zeros(len(known), bool)
        for side in (self.split.train, self.split.test):
            chosen[at_random(np.flatnonzero(side & known), _PLOTTED)] = True
            chosen[at_random(np.flatnonzero(side & failure), _PLOTTED // 20)] = True
        inputs = self.learner.inputs(gauge.view)
        at = np.flatnonzero(chosen & self.learner.warmed_up(gauge.view))
        marked = failure[at] & bool(self.dataset.horizon)
        points = {"test": self.split.test[at], "band": self.bands.of_row[at], "failure": marked}
        return inputs[at], pd.DataFrame(points)

    def planning(self) -> Planning | None:
        known = self.watched & self.table[LABEL].notna().to_numpy()
        if not self.dataset.horizon or not known.any():
            return None
        rows = self.table.loc[known, OUTCOME_COLUMNS]
        timeline = Timeline.from_rows(rows, self.dataset.horizon, self.monitor.policy)
        return plan(rows, self.dataset, timeline, timeline.outcomes(self.on[known]))
