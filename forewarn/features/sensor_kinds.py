"""Sensors whose readings are not plain levels: counters and angles."""

import re

import numpy as np

from forewarn.core.arrays import Array

_LEAST_RISES = 20
_MOST_FALLS = 0.02  # for each rise: resets, roll-overs, and the step to the next machine
_ANGLE_NAME = re.compile(r"angle|direction|azimuth|heading|yaw|phase|(?<![a-z])(dir|deg|rad)\b|°$")
_TURNS = (2 * np.pi, 360.0)
_LEAST_WRAPS = 3


def find_counters(values: Array, life: Array | None = None) -> Array:
    """Which columns of `values` (rows in order of machine and time) all but never fall."""
    steps = np.diff(values, axis=0)
    if life is not None:
        steps = steps[life[1:] == life[:-1]]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    return (rises >= _LEAST_RISES) & (falls <= _MOST_FALLS * rises)


def find_turns(values: Array, names: list[str]) -> Array:
    """For each column, a full turn in its unit if it is an angle that wraps round, or else 0.

    Its readings must span one turn. Unless its name says that it is an angle, they must also
    jump from one end to the other far more often than they jump halfway.
    """
    turns = np.zeros(values.shape[1])
    span = np.fmax.reduce(values, initial=-np.inf) - np.fmin.reduce(values, initial=np.inf)
    for turn in _TURNS:
        for column in np.flatnonzero((span > 0.95 * turn) & (span <= 1.001 * turn)):
            jumps = np.abs(np.diff(values[:, column])) / turn
            wraps, halfway = (jumps > 0.8).sum(), (np.abs(jumps - 0.5) < 0.2).sum()
            is_switch = len(np.unique(values[:, column])) <= _LEAST_WRAPS
            wraps_round = wraps >= _LEAST_WRAPS and wraps > 3 * halfway and not is_switch
            if wraps_round or _ANGLE_NAME.search(names[column].lower()):
                turns[column] = turn
    return turns
