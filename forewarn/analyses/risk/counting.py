"""What counts as a failure, and as catching it: the same in training and in the test."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline
from forewarn.alarms.policy import Policy
from forewarn.core import params
from forewarn.core.clock import Duration
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import Dataset

_USUAL_LEAD = 1 / 3  # of the horizon
_INSTANT = 1e-3  # of a step
_CHANCES_PER_VOTE = 2  # timely readings before a failure, for each that the policy waits for


def timeline_of(rows: pd.DataFrame, dataset: Dataset, policy: Policy, min_lead: float) -> Timeline:
    """For ingested rows whose outcome is known."""
    if dataset.horizon or not dataset.schema.series:
        return Timeline.from_rows(rows, dataset.horizon, policy, min_lead)
    # A false alarm that stands counts anew as often as a failure could have come and gone.
    length = _readings_to_catch(Timeline.from_marked_rows(rows, policy)) * dataset.schema.clock.step
    return Timeline.from_marked_rows(rows, replace(policy, hold_off=min(policy.hold_off, length)))


def least_lead(asked: Duration | None, dataset: Dataset) -> float:
    """`threshold.min_lead` in the clock's units. Unasked, it leaves a reading to alarm on."""
    clock, horizon = dataset.schema.clock, dataset.horizon
    if asked is None:
        return (
            max(min(_USUAL_LEAD * horizon, horizon - clock.step), _INSTANT * clock.step)
            if horizon
            else 0
        )
    lead = clock.span(asked, "threshold.min_lead")
    if lead and not horizon:
        raise ForewarnError("threshold.min_lead needs label.horizon. Set that, or set it to null.")
    if horizon and lead >= horizon:
        raise ForewarnError(
            f"threshold.min_lead is {asked}, which leaves no time to alarm within the horizon of "
            f"{clock.say(horizon)}. Shorten it, or lengthen label.horizon."
        )
    return lead


def alarm_policy(
    rows: pd.DataFrame, dataset: Dataset, alarm: params.Alarm, min_lead: float, thinned: bool
) -> Policy:
    """The usual k of n gives way where a failure leaves too few readings to wait for a second."""
    policy, usual = Policy.from_params(alarm, dataset.schema, dataset.horizon), params.Alarm()
    if thinned or (alarm.k, alarm.n) != (usual.k, usual.n):
        return policy
    readings = _readings_to_catch(timeline_of(rows, dataset, policy, min_lead))
    return policy if readings >= _CHANCES_PER_VOTE * policy.n else replace(policy, k=1, n=1)


def _readings_to_catch(timeline: Timeline) -> float:
    """The timely readings that a failure usually has."""
    _, readings = np.unique(timeline.event[timeline.timely], return_counts=True)
    return float(np.median(readings)) if len(readings) else 1
