"""Readings in, scores and alarms out. Batch scoring, the live monitor and Python all use it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast.forecaster import CAUSES, Forecaster
from forewarn.analyses.health.monitor import HealthMonitor
from forewarn.analyses.risk.model import RiskModel
from forewarn.bundle.bundle import Bundle
from forewarn.core.arrays import Array
from forewarn.features.lives import Repairs
from forewarn.features.tracker import Flag, Stretch, Tracker
from forewarn.sources.schema import Readings

Scores = dict[str, Array]  # by column; NaN or None where a row is not judged

ALARMS = {"alarm": "reason", "health_alarm": "health_reason", "warning": "warning_reason"}
TEXT = {*ALARMS.values(), "raised", "flags"}
_CELLS_PER_PASS = 400_000


@cache
def flag_words(flags: int) -> str | None:
    words = (str(flag.name).lower().replace("_", " ") for flag in Flag(flags))
    return "; ".join(words).replace("warm up", "warm-up") or None


class Scorer:
    """Remembers each machine, so that readings can come in pieces of any size."""

    def __init__(self, bundle: Bundle, new: bool = False, repairs: Repairs | None = None) -> None:
        """With `new`, a machine that the bundle does not know is new at its first reading."""
        self.bundle = bundle
        risk, health, forecaster = bundle.risk, bundle.health, bundle.forecaster
        reach = max(
            risk.features.reach if risk else 1,
            health.reach if health else 1,
            forecaster.grid.reach if forecaster else 1,
        )
        lives = replace(bundle.lives, new_until=np.inf) if new else bundle.lives
        self.tracker = Tracker(
            bundle.schema, reach + bundle.policy.n, bundle.baseline, lives, repairs or {}
        )
        self.columns = [
            *(["risk", "alarm", "reason"] if risk else []),
            *(["health", "health_alarm", "health_reason"] if health else []),
            *(["forecast", "forecast_low", "forecast_high", "time_to_limit"] if forecaster else []),
            *(["warning", "warning_reason"] if forecaster else []),
            *(["raised"] if bundle.schema.series else []),
            "flags",
        ]

    def score(self, readings: Readings) -> Scores:
        scores = {
            name: np.empty(len(readings), object)
            if name in TEXT
            else np.full(len(readings), np.nan)
            for name in self.columns
        }
        for rows in self._passes(readings):
            if isinstance(rows, slice):  # views, which the pass fills in place
                self._pass(readings.take(rows), {name: own[rows] for name, own in scores.items()})
                continue
            for name, own in self.score(readings.take(rows)).items():
                scores[name][rows] = own
        return scores

    def _passes(self, readings: Readings) -> Iterator[Array | slice]:
        """Pieces that fit the processor's cache, with each machine's readings in order."""
        size = max(_CELLS_PER_PASS // readings.values.shape[1], 1_000)
        starts = range(0, len(readings), size)
        if len(starts) == 1 or not self.bundle.schema.series:
            return (slice(start, start + size) for start in starts)
        order = np.lexsort((readings.time, readings.unit.codes))
        return (order[start : start + size] for start in starts)

    def _pass(self, readings: Readings, scores: Scores) -> None:
        bundle = self.bundle
        stretches, flags = self.tracker.advance(readings)
        flags[np.isnan(readings.values).any(axis=1)] |= Flag.MISSING_READING
        if bundle.risk and stretches:
            self._risk(bundle.risk, readings, stretches, scores, flags)
        for stretch in stretches:
            if bundle.health:
                self._health(bundle.health, stretch, scores, flags)
            if bundle.forecaster:
                self._forecast(bundle.forecaster, stretch, scores)
        flagged = np.flatnonzero(flags)
        kinds, kind = np.unique(flags[flagged], return_inverse=True)
        scores["flags"][flagged] = np.array(list(map(flag_words, kinds.tolist())), object)[kind]

    def _alarm(
        self, name: str, policy: Policy, stretch: Stretch, excess: Array, scores: Scores
    ) -> Array:
        """Sets an alarm's column from each score's excess over its threshold. Returns where on."""
        life = stretch.life
        earlier = life.votes.get(name, [])
        sustained = policy.sustained(excess, earlier)
        on = sustained >= 0
        scores[name][stretch.rows] = np.where(np.isnan(sustained), np.nan, on)
        if policy.n > 1:
            life.votes[name] = [*earlier, *excess[1 - policy.n :].tolist()][1 - policy.n :]
        if self.bundle.schema.series and on.any():
            times = stretch.times[stretch.past :]
            for at in self.bundle.policy.raised(on, times, life.raised.get(name, -np.inf)):
                row, life.raised[name] = stretch.rows[at], float(times[at])
                scores["raised"][row] = "; ".join(filter(None, [scores["raised"][row], name]))
        return on

    def _doubt_quiet(
        self, name: str, reach: int, stretch: Stretch, scores: Scores, flags: Array
    ) -> None:
        """A machine joined in mid-life lacks its recent past, so at first quiet proves nothing."""
        if self.bundle.schema.series and stretch.life.born != stretch.times[0]:
            rows = stretch.rows[stretch.lacks_past(reach + self.bundle.policy.n - 1)]
            flags[rows] |= Flag.WARM_UP
            scores[name][rows[scores[name][rows] == 0]] = np.nan

    def _risk(
        self,
        model: RiskModel,
        readings: Readings,
        stretches: list[Stretch],
        scores: Scores,
        flags: Array,
    ) -> None:
        coded = model.features.coded(readings.categories)
        for name, codes in zip(model.features.levels, coded, strict=True):
            empty = readings.categories[name].codes < 0
            flags[empty] |= Flag.MISSING_READING
            flags[np.isnan(codes) & ~empty] |= Flag.UNSEEN_CATEGORY
        sizes = [len(stretch.rows) for stretch in stretches]
        rows = np.concatenate([stretch.rows for stretch in stretches])
        features = np.vstack([model.features.of(stretch, coded) for stretch in stretches])
        has_baseline = np.repeat([stretch.has_baseline for stretch in stretches], sizes)
        scores["risk"][rows], excess = model.assess(features, has_baseline)
        for stretch, own in zip(stretches, np.split(excess, np.cumsum(sizes)[:-1]), strict=True):
            self._alarm("alarm", model.policy, stretch, own, scores)
            self._doubt_quiet("alarm", model.features.reach, stretch, scores, flags)
            if model.without_life:
                flags[stretch.rows[stretch.in_baseline]] |= Flag.WARM_UP
                flags[stretch.rows[stretch.lacks_baseline]] |= Flag.NO_BASELINE
        quiet = np.flatnonzero(
            (scores["alarm"][rows] == 0) & (flags[rows] & Flag.MISSING_READING > 0)
        )
        scores["alarm"][rows[quiet[model.hampered(features[quiet], has_baseline[quiet])]]] = np.nan
        if (on := scores["alarm"][rows] == 1).any():
            scores["reason"][rows[on]] = model.reasons(features[on], has_baseline[on])

    def _health(
        self, monitor: HealthMonitor, stretch: Stretch, scores: Scores, flags: Array
    ) -> None:
        gauge, rows = monitor.gauge(stretch), stretch.rows
        health, inputs = monitor.assess(stretch)
        scores["health"][rows] = health
        flags[rows[gauge.warming_up(stretch)]] |= Flag.WARM_UP
        if monitor.relative and stretch.machine not in monitor.own:
            flags[rows[stretch.lacks_baseline]] |= Flag.NO_BASELINE
        if (
            on := self._alarm("health_alarm", self.bundle.policy, stretch, health - 1, scores)
        ).any():
            scores["health_reason"][rows[on]] = monitor.reasons(stretch, inputs[on])
        self._doubt_quiet("health_alarm", gauge.view.reach, stretch, scores, flags)

    def _forecast(self, forecaster: Forecaster, stretch: Stretch, scores: Scores) -> None:
        excess, cause = np.full(len(stretch.rows), np.nan), np.zeros(len(stretch.rows), int)
        values = forecaster.signal.turned(stretch.values)
        new = np.arange(stretch.past, len(stretch.times))
        for outlook in forecaster.outlooks(stretch.times, values, new):
            at, causes = outlook.rows - stretch.past, forecaster.causes(outlook)
            excess[at] = causes.any(axis=1) - 0.5
            cause[at] = np.where(causes.any(axis=1), causes.argmax(axis=1), -1)
            names = ("forecast", "forecast_low", "forecast_high")
            for name, path in zip(names, forecaster.band(outlook), strict=True):
                scores[name][stretch.rows[at]] = path[:, -1]
            scores["time_to_limit"][stretch.rows[at]] = forecaster.time_to_limit(outlook)
        if (on := self._alarm("warning", self.bundle.policy, stretch, excess, scores)).any():
            texts = [f"{forecaster.signal.name} {text}" for text in [*CAUSES, "was just warned of"]]
            scores["warning_reason"][stretch.rows[on]] = np.array(texts, object)[cause[on]]
