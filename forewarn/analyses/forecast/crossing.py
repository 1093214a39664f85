"""The chance that the signal passes its limit soon, and the time until it does."""

from dataclasses import dataclass, field

import numpy as np

from forewarn.analyses.forecast.trends import Trend
from forewarn.core.arrays import Array, ratio
from forewarn.features.memory import Memory

# With these weights on `Crossing.evidence`, the chance is that of the trend alone.
UNCALIBRATED = np.array([1.0, 0, 0, 0, 0])
_LOGIT_PER_SIGMA = 1.7  # makes the logistic curve follow the normal distribution's
_SIGMAS = (-8, 4)
_RISE_IN_SPREAD = 0.1  # a forecast that moves further is less sure
_ENDS_BELOW = 0.2  # share of the threshold under which the chance must stay for a warning to end
_ENDS_AFTER = 1 / 3  # horizons
_CLEAR_TREND, _NO_TREND = 0.6, 0.25  # straightness at which a time is first given, and withdrawn
_UNDER_WAY = 0.15  # of the way to the limit; no time is given before
_FAR = 10  # horizons, or lengths of the trend: a longer time is not worth stating
_FORECAST_STRETCH = 3  # times its length, for which a forecast is carried on
_SETTLES = 0.4  # lengths of the trend over which the moment of crossing is averaged


def latched(memory: Memory, name: str, starts: Array, ends: Array) -> Array:
    """True from each row that `starts` until one that `ends`. Ending wins."""
    return memory.accumulate(name, (starts & ~ends)[:, None], ~ends[:, None])[:, 0] > 0


def _past(way: Array) -> Array:
    """How far past the limit, and so negative before it. Beyond some point more says nothing."""
    return (way - 1).clip(-1, 0.5)


@dataclass(frozen=True)
class Crossing:
    """What turns a trend and a forecast into a chance and a time."""

    typical: float  # of the turned signal
    span: float  # from there to the limit
    noise: float  # the usual one, in spans
    horizon: float  # steps within which a crossing counts as soon
    weights: Array = field(default_factory=UNCALIBRATED.copy)

    def way(self, signal: Array) -> Array:
        """The turned signal, with its typical value at 0 and its limit at 1."""
        return (signal - self.typical) / self.span

    def follow(self, memory: Memory, signal: Array, elapsed: Array) -> Trend:
        """The trend of a turned signal, whose readings are `elapsed` steps apart."""
        return Trend(memory, self.way(signal), elapsed)

    def course(self, trend: Trend, ahead: int) -> Array:
        """Rows × 3, in the signal's unit: level, mean slope and noise over the next steps."""
        level = np.where(trend.dropped, trend.way, trend.level)
        rise = np.where(trend.dropped, 0, trend.rise(ahead))
        noise = trend.noise_at(level + rise, self.noise) + _RISE_IN_SPREAD * np.abs(rise)
        course = self.span * np.column_stack([level, rise / ahead, noise])
        course[:, 0] += self.typical
        return course

    def trend_evidence(self, trend: Trend) -> Array:
        """Rows × 3: the expected peak against its uncertainty, that peak, and the level."""
        peak, doubt = trend.peak(self.horizon, self.noise)
        sigmas = ((peak - 1) / doubt).clip(*_SIGMAS)
        return np.column_stack([_LOGIT_PER_SIGMA * sigmas, _past(peak), _past(trend.level)])

    def evidence(self, trend_evidence: Array, forecast_peak: Array) -> Array:
        """Rows × `weights`: the trend's evidence, the forecast's, and a constant."""
        forecast = _past(np.nan_to_num(self.way(forecast_peak)))
        return np.column_stack([trend_evidence, forecast, np.ones(len(forecast))])

    def chance(self, evidence: Array, retreating: Array) -> Array:
        """Of a reading past the limit within the horizon."""
        logit = (evidence * self.weights).sum(axis=1)
        return np.where(retreating, 0, 0.5 + 0.5 * np.tanh(logit / 2))

    def likely(self, memory: Memory, chance: Array, threshold: float, retreating: Array) -> Array:
        """From where the chance reaches the threshold until it has stayed low for a while."""
        low = (chance < _ENDS_BELOW * threshold)[:, None]
        low_for = memory.accumulate("chance low for", low, low)[:, 0]
        ends = retreating | (low_for > _ENDS_AFTER * self.horizon)
        return latched(memory, "crossing likely", chance >= threshold, ends)

    def steps_beyond_forecast(self, trend: Trend, forecast_peak: Array, ahead: int) -> Array:
        """When a forecast that nearly reaches the limit would, at its own pace; else infinite."""
        steps = ahead * ratio(1 - trend.level, (self.way(forecast_peak) - trend.level).clip(0))
        return np.where((steps > ahead) & (steps < _FORECAST_STRETCH * ahead), steps, np.inf)

    def steps_left(self, memory: Memory, trend: Trend, forecast_steps: Array, due: Array) -> Array:
        """A steady count down to the limit; NaN where the signal is not heading there.

        Each reading gives a moment of crossing, by the trend or by the forecast if that is sooner.
        These are averaged, the near ones counting most. Rows that are `due` always get a time.
        """
        far = _FAR * np.maximum(self.horizon, trend.length)
        steps = np.minimum(trend.steps_to_limit(self.noise), forecast_steps)
        clear = (trend.straightness > _CLEAR_TREND) & (steps < far) & (trend.level > _UNDER_WAY)
        gone = (trend.straightness < _NO_TREND) | (steps > 2 * far) | trend.retreating
        shown = latched(memory, "heading for the limit", clear | due, gone & ~due)
        steps = np.minimum(steps, np.where(due, 2 * self.horizon, 2 * far))
        weight = shown / (steps + self.horizon)
        decay = shown * np.exp(-trend.elapsed / (_SETTLES * trend.length).clip(1))
        weights = memory.accumulate("crossing weights", weight[:, None], decay[:, None])[:, 0]
        aged = weight * steps - trend.elapsed * (weights - weight)
        total = memory.accumulate("crossing times", aged[:, None], decay[:, None])[:, 0]
        return np.maximum(ratio(total, weights), np.minimum(steps, self.horizon) / 2)
