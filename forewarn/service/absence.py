"""Machines that are no longer at work: those that have failed, and those that are long gone."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from forewarn.bundle.bundle import Bundle
from forewarn.core.clock import DAY
from forewarn.sources.cells import Cells
from forewarn.sources.flags import flags
from forewarn.sources.names import fold
from forewarn.sources.schema import Readings

_HORIZONS_UNTIL_GONE = 5
_LEAST_STEPS_UNTIL_GONE = 30
_LEAST_DAYS_UNTIL_GONE = 14


class Failure(NamedTuple):
    """Times are in the data's clock."""

    time: float
    assumed_back: float = -inf  # where a log gives no end: a repair that nobody has confirmed


Failures = dict[str, list[Failure]]  # by folded name of machine


def gone_after(bundle: Bundle) -> float:
    """For how long a machine must be silent to count as out of service, in the clock's units."""
    clock = bundle.schema.clock
    horizon = clock.span(bundle.label.horizon or 0, "label.horizon")
    least = _LEAST_DAYS_UNTIL_GONE * DAY if clock.kind == "dates" else 0
    return max(_HORIZONS_UNTIL_GONE * horizon, _LEAST_STEPS_UNTIL_GONE * clock.step, least)


def marked_failures(bundle: Bundle, cells: Cells, readings: Readings) -> Failures:
    """Each machine's latest reading that the label column marks as a failure.

    Without a horizon a label may mean "abnormal" or "fails soon", so it marks none.
    """
    label = bundle.label
    if not (label.horizon and label.column and cells.find(label.column)):
        return {}
    marked = flags(cells, label.column, label.failure) == 1
    marked &= (readings.unit.codes >= 0) & np.isfinite(readings.time)
    if not marked.any():
        return {}
    latest = pd.Series(readings.time[marked]).groupby(readings.unit.codes[marked]).max()
    return {fold(readings.unit.names[code]): [Failure(time)] for code, time in latest.items()}


def joined(*several: Failures) -> Failures:
    """The failures of them all."""
    names = set[str]().union(*several)
    return {name: [failure for each in several for failure in each.get(name, [])] for name in names}


def failures_of(name: str, failures: Failures, bundle: Bundle) -> list[Failure]:
    """Under the feed's name for the machine, and under the model's."""
    keys = {fold(name), fold(bundle.lives.identify(name))} if failures else set()
    return [failure for key in keys for failure in failures.get(key, [])]


def has_failed(
    failures: Iterable[Failure], repairs: list[float], last_ran: float, until: float
) -> bool:
    """Whether a machine failed at or after its last reading in service, and is not yet repaired.

    What comes after `until` has not happened yet: a replay's log knows the future.
    """
    return any(
        last_ran <= failure.time <= until
        and not any(max(failure.time, failure.assumed_back) < back <= until for back in repairs)
        for failure in failures
    )
