"""Kinds of failure, from the component that the log names: which there are, and which show."""

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline
from forewarn.core.arrays import Array, runs
from forewarn.core.clock import DAY
from forewarn.dataset.dataset import LABEL, LEFT, TIME, UNIT, Dataset
from forewarn.dataset.records import FAILURE, WHOLE_MACHINE

LEAST_OF_A_KIND = 3
_LEAST_TO_JUDGE = 5  # failures of a kind; fewer cannot show that it leaves no trace
_STANDARD_ERRORS = 2.5
_CLEAR_TRACE = 0.8  # a mean rank among healthy rows that counts however few the failures


def failure_kinds(rows: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Rows × components: whether that component is part of the failure that the row is due for."""
    records, clock = dataset.records, dataset.schema.clock
    logged = records.entries["code"][records.entries["kind"] == FAILURE]
    names = sorted(set(logged) - {WHOLE_MACHINE})
    kinds = np.zeros((len(rows), len(names)), bool)
    due = np.flatnonzero(rows[LABEL].to_numpy() == 1) if names else []
    if len(due):
        unit, failed_at = rows[UNIT].cat, (rows[TIME] + rows[LEFT]).to_numpy()[due]
        machine = records.positions(list(unit.categories))[unit.codes.to_numpy()[due]]
        # An entry that gives only the day bears the time of its end.
        latest = failed_at + (DAY if clock.kind == "dates" and clock.step < DAY else clock.step / 2)
        for at, name in enumerate(names):
            series = records.series((FAILURE,), (name,))
            kinds[due, at] = series.count(machine, failed_at - clock.step / 2, latest) > 0
    return pd.DataFrame(kinds, columns=pd.Index(names, dtype="str"))


def traceless_kinds(timeline: Timeline, risk: Array, kinds: pd.DataFrame) -> list[str]:
    """Those before which the out-of-fold risk ranks no higher than that of healthy rows."""
    healthy, rows = np.sort(risk[timeline.calm]), np.flatnonzero(timeline.timely)
    if kinds.empty or not len(healthy) or not len(rows):
        return []
    rank = np.searchsorted(healthy, risk[rows]) / len(healthy)
    events = list(runs(timeline.event[rows]))
    mean_rank = np.array([rank[event].mean() for event in events])
    of_event = kinds.iloc[[rows[event.start] for event in events]]
    alone = of_event.sum(axis=1).to_numpy() == 1
    traceless = []
    for name in kinds:
        ranks = mean_rank[of_event[name].to_numpy() & alone]
        if len(ranks) >= _LEAST_TO_JUDGE:
            by_chance = 0.5 + _STANDARD_ERRORS / np.sqrt(12 * len(ranks))  # ranks are uniform
            traceless += [str(name)] if ranks.mean() < min(by_chance, _CLEAR_TRACE) else []
    return traceless
