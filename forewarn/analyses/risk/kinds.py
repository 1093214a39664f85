"""Kinds of failure, from the component that the log names: which there are, and which show."""

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline
from forewarn.core.arrays import Array, runs
from forewarn.core.clock import DAY
from forewarn.dataset.dataset import LABEL, LEFT, TIME, UNIT, Dataset
from forewarn.dataset.records import FAILURE, WHOLE_MACHINE

LEAST_OF_A_KIND = 3
_LEAST_TO_JUDGE = 6  # failures of a kind; fewer cannot show that it leaves no trace
_HIGH_RANK = 0.9  # among healthy rows
_BY_CHANCE = 0.3  # the share of failures that reach it by luck
_AGE_BANDS = 5


def failure_kinds(rows: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Rows × components: whether that component is part of the failure that the row is due for."""
    records, clock = dataset.records, dataset.schema.clock
    logged = records.entries["code"][records.entries["kind"] == FAILURE]
    names = sorted(set(logged) - {WHOLE_MACHINE})
    kinds = np.zeros((len(rows), len(names)), bool)
    due = np.flatnonzero(rows[LABEL].to_numpy() == 1)
    if names and len(due):
        unit, failed_at = rows[UNIT].cat, (rows[TIME] + rows[LEFT]).to_numpy()[due]
        machine = records.positions(list(unit.categories))[unit.codes.to_numpy()[due]]
        # An entry that gives only the day bears the time of its end.
        latest = failed_at + (DAY if clock.kind == "dates" and clock.step < DAY else clock.step / 2)
        for at, name in enumerate(names):
            series = records.series((FAILURE,), (name,))
            kinds[due, at] = series.count(machine, failed_at - clock.step / 2, latest) > 0
    return pd.DataFrame(kinds, columns=pd.Index(names, dtype="str"))


def traceless_kinds(timeline: Timeline, risk: Array, age: Array, kinds: pd.DataFrame) -> list[str]:
    """Those before which the out-of-fold risk seldom stands out among healthy rows of like age."""
    rows = np.flatnonzero(timeline.timely)
    if kinds.empty or not len(rows):
        return []
    band = np.digitize(age, np.quantile(age[rows], np.linspace(0, 1, _AGE_BANDS + 1)[:-1]))
    rank = np.ones(len(rows))
    for number in np.unique(band[rows]):
        if len(healthy := np.sort(risk[timeline.calm & (band == number)])):
            within = band[rows] == number
            rank[within] = np.searchsorted(healthy, risk[rows[within]]) / len(healthy)
    events = list(runs(timeline.event[rows]))
    mean_rank = np.array([rank[event].mean() for event in events])
    of_event = kinds.iloc[[rows[event.start] for event in events]]
    alone = of_event.sum(axis=1).to_numpy() == 1
    traceless = []
    for name in kinds:
        ranks = mean_rank[of_event[name].to_numpy() & alone]
        if len(ranks) >= _LEAST_TO_JUDGE:
            traceless += [str(name)] if (ranks >= _HIGH_RANK).mean() <= _BY_CHANCE else []
    return traceless
