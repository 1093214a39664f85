"""Which columns are operating conditions, for a user who has named none.

A column taken for a condition is no longer watched, and what it explains is removed from the
others. So the evidence must be that it is set from outside, not only that it predicts well: a
worn bearing's vibration predicts its temperature too.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, evenly, mean_and_scale, ratio, varying
from forewarn.features.fit_conditions import find_levels, nearest_level
from forewarn.features.sensor_kinds import find_counters

_SURROUNDINGS = re.compile(
    r"\b(ambient|amb|tamb|outside|outdoor|oat|weather|environment(al)?|irradiance|irradiation"
    r"|wind ?speed|(wet|dry) ?bulb|(room|sea ?water) temp\w*|au(ss|ß)en\w*|umgebung\w*)\b"
)
_DUTY = re.compile(
    r"\b(settings?|set ?point|demand|command(ed)?|load|payload|speed|rpm|throttle|altitude|mach"
    r"|duty|gear|regime|mode|condition|recipe|throughput|feed ?rate|drehzahl)\b"
)
_LEAST_ROWS = 100
_MOST_ROWS = 10_000
_BINS = 10
_LEAST_VISITS = 3  # to each level; a fault that comes and stays makes one
_STRONG = 0.5  # share of a sensor's variance explained
_CLEAR = 0.2
_LEAST_DUTY_SWING = 0.05  # standard deviation over mean; a governed speed moves only with wear
_LEAST_SHARE_DRIVEN = 1 / 3  # of the other sensors
_MOST_CONDITIONS = 6


@dataclass(frozen=True)
class _Candidate:
    name: str
    group: Array  # each row's level, or its bin of a continuous column; -1 if it is missing
    least_explained: float  # of the variance of ...
    least_share: float  # ... this share of the other sensors and at least two; if 0, of any one
    named: bool  # as a condition would be
    discrete: bool = True
    is_switch: bool = False  # a category or a flag, which measures nothing that could be watched
    cycles: bool = False  # a duty that goes up and down all the time, as wear does not

    @property
    def rank(self) -> tuple[bool, bool]:
        """Of candidates that tell the same, the lowest is taken."""
        return not self.named, not self.is_switch


def find_conditions(sensors: pd.DataFrame, categories: pd.DataFrame, machine: Array) -> list[str]:
    """The names of the conditions among these columns, whose rows are in machine and time order.

    A condition is a column that returns again and again to a few levels and thereby moves most
    sensors, or one that is named for the weather or the duty and is seen to move some.
    """
    values = sensors.to_numpy(float)
    informative = varying(values) & ~find_counters(values)
    if len(values) < _LEAST_ROWS:
        return []
    kept = evenly(len(values), _MOST_ROWS)
    sensors, machine = sensors.iloc[kept, informative], pd.factorize(machine[kept])[0]
    candidates = [
        *(_category_candidate(name, categories[name].iloc[kept], machine) for name in categories),
        *(_numeric_candidate(name, sensors[name].to_numpy(float), machine) for name in sensors),
    ]
    possible = sorted(filter(None, candidates), key=lambda candidate: candidate.rank)

    # Ranks, so that neither a spike nor a sentinel decides.
    residual = original = sensors.rank(pct=True)
    found: list[str] = []
    for candidate in possible:
        others = residual.columns.difference([*found, candidate.name], sort=False)
        # A named setting is listed even if an earlier one already tells the same regimes apart.
        basis = original if candidate.named and candidate.discrete else residual
        explained = _explained(basis[others], candidate.group)
        driven = (explained >= candidate.least_explained).sum()
        needed = max(candidate.least_share * len(others), 2) if candidate.least_share else 1
        is_condition = driven >= needed or (candidate.cycles and _moves_most(explained))
        if is_condition and len(found) < _MOST_CONDITIONS:
            found.append(candidate.name)
            residual = residual - residual.groupby(candidate.group).transform("mean")
    return found


def _moves_most(explained: Array) -> bool:
    """Whether one sensor follows closely, as current does load, and most of the rest clearly."""
    clearly = (explained >= _CLEAR).sum()
    return bool(clearly > max(len(explained) / 2, 2) and explained.max() >= _STRONG)


def _words(name: str) -> str:
    """'AmbientTemp_1' as 'ambient temp 1'."""
    return re.sub(r"(?<=[a-z])(?=[A-Z\d])|[\W_]+", " ", name).lower()


def _numeric_candidate(name: str, readings: Array, machine: Array) -> _Candidate | None:
    surroundings, duty = (bool(words.search(_words(name))) for words in (_SURROUNDINGS, _DUTY))
    levels = find_levels(readings)
    if levels is not None and not surroundings:
        group = pd.factorize(nearest_level(readings, levels))[0]
        is_fixed = pd.Series(readings).groupby(machine).nunique().max() == 1
        is_switched = _interleaved(group, machine) and _revisited(group, machine)
        if duty and (is_fixed or is_switched):
            return _Candidate(name, group, _CLEAR, _LEAST_SHARE_DRIVEN, named=True)
        is_switch = bool(np.isin(readings[~np.isnan(readings)], (0, 1)).all())
        unnamed = _Candidate(name, group, _STRONG, 0.5, named=False, is_switch=is_switch)
        return unnamed if is_switched else None
    mean, spread = mean_and_scale(readings[:, None])
    if not surroundings and not (duty and spread[0] >= _LEAST_DUTY_SWING * abs(mean[0])):
        return None
    bins = pd.qcut(readings, _BINS, labels=False, duplicates="drop")
    group = np.nan_to_num(bins, nan=-1).astype(int)
    if surroundings:
        return _Candidate(name, group, _CLEAR, 0, named=True, discrete=False)
    cycles = _interleaved(group, machine) and _revisited(group, machine)
    return _Candidate(
        name, group, _STRONG, _LEAST_SHARE_DRIVEN, named=True, discrete=False, cycles=cycles
    )


def _category_candidate(name: str, words: pd.Series, machine: Array) -> _Candidate | None:
    group = pd.factorize(words)[0]
    if group.max() < 1 or not _revisited(group, machine):
        return None
    return _Candidate(
        name, group, _STRONG, 0, named=bool(_DUTY.search(_words(name))), is_switch=True
    )


def _revisited(group: Array, machine: Array) -> bool:
    """Whether nearly all rows are at a level whose rows are spread over several visits."""
    entered = np.r_[True, (np.diff(group) != 0) | (machine[1:] != machine[:-1])]
    level, stays = group[entered] + 1, np.diff(np.flatnonzero(entered), append=len(group))
    visits = ratio(np.bincount(level, stays) ** 2, np.bincount(level, stays**2), 0.0)
    return bool((visits[group + 1] >= _LEAST_VISITS).mean() > 0.9)


def _interleaved(group: Array, machine: Array) -> bool:
    """Whether the usual machine goes back and forth, rather than on from one level to another."""
    switches = pd.Series((np.diff(group) != 0) & (machine[1:] == machine[:-1]))
    place = pd.Series(group).groupby(machine).cumcount() / np.bincount(machine)[machine]
    ordered_by_time = _explained(place.to_frame(), group)[0] > _STRONG
    return switches.groupby(machine[1:]).sum().median() >= _LEAST_VISITS and not ordered_by_time


def _explained(table: pd.DataFrame, group: Array) -> Array:
    """The share of each column's variance that lies between the groups, less what chance gives."""
    within = (table - table.groupby(group).transform("mean")).var().to_numpy()
    chance = len(table) / max(len(table) - len(np.unique(group)), 1)
    total = table.var().to_numpy()
    return 1 - ratio(within * chance, np.where(total > 1e-12, total, 0), 1.0)
