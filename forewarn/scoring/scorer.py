"""Readings in, scores and alarms out. Evaluation, `score`, `watch` and Python all use it."""

from collections.abc import Iterable, Iterator

import numpy as np

from forewarn.core import parallel
from forewarn.core.arrays import Array
from forewarn.dataset.lives import Repairs
from forewarn.dataset.records import Records
from forewarn.features.batch import Batch
from forewarn.features.flags import Flag, flag_words
from forewarn.features.memory import Scope
from forewarn.features.tracker import Tracker
from forewarn.features.transforms import Transforms
from forewarn.scoring.model import Alarm, Assessment, FrozenModel, Scores
from forewarn.scoring.upkeep import TableUpkeep
from forewarn.sources.schema import Readings

EXPECTED = "expected"  # not a column: rows × sensors, for whoever asks `score` for it
STUCK = "stuck"  # likewise: which sensors are


class Scorer:
    """Remembers each machine, so that readings can come in pieces of any size."""

    def __init__(
        self,
        transforms: Transforms,
        models: Iterable[FrozenModel],
        new: bool = False,
        repairs: Repairs | None = None,
        records: Records | None = None,
    ) -> None:
        """With `new`, a machine that the models do not know is new at its first reading."""
        self.tracker = Tracker(transforms, new, repairs, records)
        self._upkeep = TableUpkeep(transforms.schema.clock)
        self._models = [(model, model.alarm) for model in models]
        self._series = transforms.schema.series
        self.alarms = {alarm.column: alarm for _, alarm in self._models if alarm}
        self.figures = [name for model, _ in self._models for name in model.columns]
        self.main_figures = [model.columns[0] for model, _ in self._models]
        self.columns: list[str] = []
        for model, alarm in self._models:
            self.columns += model.columns
            self.columns += [alarm.column, alarm.reason, *alarm.details] if alarm else []
        self.columns += ["raised", "flags"] if self._series else ["flags"]
        self.text = set(self.columns) - {*self.figures, *self.alarms}

    def remarks(self) -> list[str]:
        """What the user should hear of the readings since this was last asked."""
        remarks, self.tracker.remarks = sorted(self.tracker.remarks), []
        return remarks

    def score(
        self,
        readings: Readings,
        flags: Array | None = None,
        reasons: bool = True,
        expected: bool = False,
        stuck: bool = False,
    ) -> Scores:
        """Takes the readings in their order of arrival: one from the past is flagged as late.

        `flags` are those that the caller has found. Without `reasons` their columns stay empty,
        which is quicker. With `expected` and `stuck`, the scores also hold EXPECTED and STUCK.
        """
        scores: Scores = {
            name: np.empty(len(readings), object)
            if name in self.text
            else np.full(len(readings), np.nan)
            for name in self.columns
        }
        if expected:
            scores[EXPECTED] = np.full(readings.values.shape, np.nan)
        if stuck:
            scores[STUCK] = np.zeros(readings.values.shape, bool)
        flags = np.zeros(len(readings), np.int32) if flags is None else flags.copy()

        def score_lane(_: None, batches: Iterator[Batch]) -> None:
            for batch in batches:
                flags[batch.rows] |= self._score_batch(batch, scores, reasons)
                if stuck:
                    scores[STUCK][batch.rows] = batch.stuck

        list(parallel.on_threads(score_lane, self.tracker.lanes(readings, flags), None))
        flags[np.isnan(readings.values).any(axis=1)] |= Flag.MISSING_READING
        flagged = np.flatnonzero(flags)
        kinds, kind = np.unique(flags[flagged], return_inverse=True)
        scores["flags"][flagged] = np.array(list(map(flag_words, kinds.tolist())), object)[kind]
        return scores

    def _score_batch(self, batch: Batch, scores: Scores, reasons: bool) -> Array:
        """Fills in the batch's rows, and returns their flags."""
        flags, figures = batch.flags, Scores()
        self.tracker.remarks += self._upkeep.remarks(batch)
        for model, alarm in self._models:
            assessment = model.assess(batch, figures)
            figures |= assessment.figures
            if assessment.flags is not None:
                flags |= assessment.flags
            if EXPECTED in scores and assessment.expected:
                scores[EXPECTED][batch.rows] = assessment.expected()
            if alarm is None:
                continue
            figures[alarm.column] = state = self._alarm_state(alarm, assessment, batch, flags)
            on = np.flatnonzero(state == 1)
            if reasons and len(on) and assessment.explain:
                texts = assessment.explain(on)
                for name, text in zip([alarm.reason, *alarm.details], texts, strict=True):
                    scores[name][batch.rows[on]] = text
            if self._series:
                for row in batch.rows[_raised(alarm, state == 1, batch)]:
                    earlier = scores["raised"][row]
                    scores["raised"][row] = (
                        f"{earlier}; {alarm.column}" if earlier else alarm.column
                    )
        for name, values in figures.items():
            scores[name][batch.rows] = values
        return flags

    def _alarm_state(
        self, alarm: Alarm, assessment: Assessment, batch: Batch, flags: Array
    ) -> Array:
        """1 where the alarm is on, 0 where it is quiet, and NaN where nothing can be said."""
        assert assessment.excess is not None
        policy, sustained = alarm.policy, assessment.excess
        if policy.n > 1:
            votes = batch.window(f"{alarm.column} votes", sustained[:, None], policy.n - 1)
            sustained = policy.sustained(votes.values[:, 0])[votes.new]
        state = np.where(np.isnan(sustained), np.nan, sustained >= 0)
        if assessment.inconclusive is not None:
            state[assessment.inconclusive & (state == 0)] = np.nan
        lacks_past = batch.resumed & (batch.position < (alarm.warm_up or 0) + policy.n - 1)
        flags[batch.after_outage & (lacks_past | (batch.position == 0))] |= Flag.AFTER_GAP
        if alarm.warm_up is not None:
            flags[lacks_past] |= Flag.WARM_UP
            state[lacks_past & (state == 0)] = np.nan
        return state


def last_raised_name(alarm_column: str) -> str:
    """Under which a life's memory holds the time when this alarm was last raised."""
    return f"{alarm_column} raised"


def _raised(alarm: Alarm, on: Array, batch: Batch) -> Array:
    """The positions at which someone is to be notified."""
    name = last_raised_name(alarm.column)
    starts, earlier = batch.memory.before(name, -np.inf, Scope.LIFE)
    ends = np.append(starts[1:], len(on))
    last, raised = earlier.repeat(ends - starts), np.zeros(len(on), bool)
    for life in np.flatnonzero(np.logical_or.reduceat(on, starts)):
        rows = slice(starts[life], ends[life])
        raised[rows][alarm.policy.raised(on[rows], batch.time[rows], earlier[life])] = True
        last[rows] = np.maximum.accumulate(np.where(raised[rows], batch.time[rows], last[rows]))
    batch.memory.after(name, last, Scope.LIFE)
    return np.flatnonzero(raised)
