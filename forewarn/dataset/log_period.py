"""The period in which a failure log was kept. Outside it, no entry does not mean no failure."""

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array

_LEAST_ENTRIES = 10
_LEAST_MISSING = 12  # entries that a silence lacks; chance gives that a few times in a million
_LONGER_THAN_ANY_PAUSE = 1.5


def logged_period(machine: pd.Series, entry: pd.Series, readings: Array) -> tuple[float, float]:
    """From its first entry to its last, but endless on a side where the silence may be chance.

    `machine` and `entry` give each entry's machine and time, and `readings` all readings' times.
    """
    times = np.unique(entry)
    if len(times) < _LEAST_ENTRIES:
        return -np.inf, np.inf
    first, last = float(times[0]), float(times[-1])
    before, after = int((readings < first).sum()), int((readings > last).sum())
    entries_per_reading = len(times) / max(len(readings) - before - after, 1)
    longest_pause = _LONGER_THAN_ANY_PAUSE * np.diff(times).max()
    # New machines go a life without failing, so only a longer silence at the start says anything.
    usual_life = entry.sort_values().groupby(machine).diff().median()
    began_late = (
        before * entries_per_reading >= _LEAST_MISSING
        and first - readings.min() > longest_pause
        and first - readings.min() > usual_life
    )
    ended_early = (
        after * entries_per_reading >= _LEAST_MISSING and readings.max() - last > longest_pause
    )
    return first if began_late else -np.inf, last if ended_early else np.inf
