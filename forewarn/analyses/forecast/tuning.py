"""Setting the warning on the training rows, each judged by what has not seen its fold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize
from scipy.special import expit, logit

from forewarn.alarms.events import Outcomes, Timeline
from forewarn.analyses.forecast.crossing import UNCALIBRATED, Crossing
from forewarn.analyses.forecast.record import tally
from forewarn.analyses.forecast.training import LEAST_UPSETS, Training
from forewarn.analyses.forecast.warning import Signs, Triggers
from forewarn.core.arrays import Array, runs, weighted_sample
from forewarn.dataset.split import VALIDATE
from forewarn.features.memory import Memory, Scope, Segment

USUAL_CHANCE = 0.4  # under a half, since a missed upset costs more than a false warning
_CHANCES = (0.05, 0.1, 0.15, 0.2, 0.3, USUAL_CHANCE, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_AMPLE_LEAD = 0.5  # horizons
_FALSE_WARNING = 0.5  # its cost, where an upset that is warned of with ample lead is worth 1
_UNUSUAL_CHANCE = 0.3  # the cost of a threshold, for each logit from the usual one
_SURE = 0.9  # share of a dangerous state's warnings that the limit must have followed
_WEIGHT_DOUBTS = np.array([0.5, 4, 4, 4, 2])  # how far each may stray from UNCALIBRATED
_INDEPENDENT_PER_HORIZON = 3  # neighbouring rows say much the same
_CALIBRATION_ROWS = 30_000
_LEVEL_CUTS = 300
_LOWEST_LEVEL = 0.25  # of the way to the limit; a level alarm below that says nothing of it


@dataclass(frozen=True)
class Rehearsal:
    """The training rows' signs, from forecasts that were made out of fold."""

    training: Training
    signs: Signs

    @cached_property
    def rows(self) -> Array:
        """Those that some fold holds out, and at which a warning is right or wrong."""
        held_out = (self.training.folds.roles == VALIDATE).any(axis=0)
        return np.flatnonzero(held_out & self.training.record.counted)

    @cached_property
    def timeline(self) -> Timeline:
        """Of `rows`."""
        return self.training.record.timeline(self.rows)

    @cached_property
    def _evidence(self) -> Array:
        return self.training.crossing.evidence(self.training.evidence, self.signs.peak)

    def calibrated(self, rows: Array) -> Crossing:
        """A logistic regression that starts from the trend's own chance.

        A quiet history leaves that as it is. Harmless climbs and real upsets both move it.
        """
        crossing, record = self.training.crossing, self.training.record
        rows = rows[~self.training.retreating[rows] & ~np.isnan(self.signs.reading[rows])]
        crossed = record.left[rows] <= record.horizon
        kept, weight = weighted_sample(crossed, _CALIBRATION_ROWS)
        evidence, crossed = self._evidence[rows[kept]], crossed[kept]
        weight = weight * _INDEPENDENT_PER_HORIZON / crossing.horizon

        def loss_and_gradient(weights: Array) -> tuple[float, Array]:
            logits, strayed = evidence @ weights, (weights - UNCALIBRATED) / _WEIGHT_DOUBTS
            loss = weight @ (np.logaddexp(0, logits) - crossed * logits) + strayed @ strayed / 2
            return loss, (weight * (expit(logits) - crossed)) @ evidence + strayed / _WEIGHT_DOUBTS

        # Being nearer the limit may never lower the chance. The last weight is the constant's.
        bounds = [(0, None)] * (len(UNCALIBRATED) - 1) + [(None, None)]
        found = minimize(loss_and_gradient, UNCALIBRATED, jac=True, bounds=bounds)
        return replace(crossing, weights=found.x.round(4))

    @cached_property
    def _chance(self) -> Array:
        chance = np.zeros(len(self._evidence))
        for _, held_out in self.training.folds:
            crossing = self.calibrated(np.setdiff1d(self.rows, held_out, assume_unique=True))
            retreating = self.training.retreating[held_out]
            chance[held_out] = crossing.chance(self._evidence[held_out], retreating)
        return chance

    def outcomes(self, triggers: Triggers) -> Outcomes:
        """How a warning with these triggers fares, by `rows`."""
        training, signs = self.training, self.signs
        if triggers.chance is not None:
            lives = runs(training.record.life)
            segments = [Segment(life.stop - life.start, Scope.NOTHING, {}) for life in lives]
            memory, retreating = Memory(segments, len(self._chance)), training.retreating
            likely = training.crossing.likely(memory, self._chance, triggers.chance, retreating)
            signs = replace(signs, likely=likely)
        votes = training.record.sustained(triggers.votes(signs, training.signal.limit))
        return self.timeline.outcomes(votes[self.rows] > 0)

    def worth(self, outcomes: Outcomes) -> float:
        """Half for each upset caught, up to half more for its lead, less the false warnings."""
        leads = outcomes.lead[outcomes.caught] / (_AMPLE_LEAD * self.training.record.horizon)
        gains = (1 + leads.clip(max=1)) / 2
        return float(gains.sum() - _FALSE_WARNING * outcomes.false_alarm.sum())

    @cached_property
    def _level_alarms(self) -> pd.DataFrame:
        """The counts of a level alarm, by its level, from the limit down."""
        crossing, limit = self.training.crossing, self.training.signal.limit
        level = self.training.record.sustained(self.signs.level)[self.rows]
        lowest = crossing.typical + _LOWEST_LEVEL * crossing.span
        cuts = np.r_[limit, self.timeline.cuts(level, _LEVEL_CUTS).clip(lowest, limit), lowest]
        cuts = np.unique(cuts)[::-1]
        return self.timeline.counts_at(level, cuts).set_axis(cuts)

    def level_alarm(self, false_warnings: int) -> Triggers:
        """The plain rival: the lowest level that gives no more false warnings than these."""
        levels = self._level_alarms.index[self._level_alarms["false_alarms"] <= false_warnings]
        return Triggers(level=float(min(levels, default=self.training.signal.limit)))

    def beaten_by(self, triggers: Triggers) -> Triggers | None:
        """A level alarm that catches more upsets with no more false warnings, if there is one.

        Among enough upsets, one that catches as many also wins if it is sooner or quieter.
        """
        ours = tally(self.outcomes(triggers))
        counts = self._level_alarms["false_alarms"].to_numpy()
        for false_warnings in np.unique(counts[counts <= ours["false warnings"]]).tolist():
            rival = tally(self.outcomes(alarm := self.level_alarm(false_warnings)))
            gains = np.array([rival[key] - ours[key] for key in ("caught", "median lead")])
            gains = np.append(gains, ours["false warnings"] - rival["false warnings"])
            is_better = ours["caught"] >= LEAST_UPSETS and (gains >= 0).all() and gains.any()
            if is_better or rival["caught"] > ours["caught"]:
                return alarm
        return None


def dangerous_states(by_state: Mapping[int, Outcomes]) -> list[list[int]]:
    """Sets of states worth trying: all that led to the limit often and reliably, then fewer."""
    counts = {state: outcomes.counts for state, outcomes in by_state.items()}
    reliable = [
        state
        for state, count in counts.items()
        if count.caught >= LEAST_UPSETS and count.precision >= _SURE
    ]
    flawless = [state for state in reliable if not counts[state].false_alarms]
    return [list(states) for states in dict.fromkeys([tuple(reliable), tuple(flawless), ()])]


def choose_triggers(rehearsal: Rehearsal, state_sets: list[list[int]]) -> Triggers:
    """The states and the threshold of the chance that are worth most, unless a level alarm wins.

    Then its level warns as well; and if the two together still lose, it warns alone.
    """

    unusual = _UNUSUAL_CHANCE * np.abs(logit(_CHANCES) - logit(USUAL_CHANCE))

    def best(level: float | None) -> Triggers:
        options = [Triggers(True, *option, level) for option in product(state_sets, _CHANCES)]
        worths = [rehearsal.worth(rehearsal.outcomes(option)) for option in options]
        # With its neighbours', since a threshold at the edge of a false warning is just lucky.
        smoothed = uniform_filter1d(np.reshape(worths, (len(state_sets), -1)), 3, mode="nearest")
        return options[(smoothed - unusual).round(9).argmax()]

    ours = best(level=None)
    if not (rival := rehearsal.beaten_by(ours)):
        return ours
    both = best(rival.level)
    return rehearsal.beaten_by(both) or both
