"""Stops and start-ups, which are neither learned nor alarmed."""

import numpy as np

from forewarn.core.arrays import Array


def settled(running: Array, startup: int, since_stop: int | None = None) -> tuple[Array, int]:
    """Which of a machine's readings count, and how many have passed since it last stood still.

    A reading whose running state is unknown does not count, but is not taken for a stop either.
    """
    rows = np.arange(len(running))
    earlier_stop = -1 - (startup if since_stop is None else since_stop)
    last_stop = np.maximum.accumulate(np.where(running == 0, rows, earlier_stop))
    since = rows - last_stop
    return (running == 1) & (since > startup), int(min(since[-1], startup))
