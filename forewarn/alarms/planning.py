"""An alarm's record in a maintenance planner's terms: failures, lead time and false alarms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.events import Counts, Outcomes, Timeline
from forewarn.core.arrays import Table, runs
from forewarn.core.clock import Clock
from forewarn.dataset.dataset import LIFE, TIME, UNIT, Dataset


@dataclass(frozen=True)
class Planning:
    """An alarm's record over time."""

    counts: Counts
    median_lead: float  # in the clock's units; NaN when nothing was caught
    median_lead_in_unit: float
    running_time: float  # of all the machines, in the clock's units
    time_in_alarm: float  # a share of the machine-time
    events: Table
    spans: Table  # machine, kind, start, end: all that a timeline shows

    def false_alarm_pace(self, clock: Clock) -> str:
        """Such as 'one in 12 days of running'."""
        count = self.counts.false_alarms
        unit, size = clock.unit_for(between := self.running_time / max(count, 1))
        span = f"{float(f'{between / size:.2g}'):,.10g} {unit}"
        return f"{'one' if count else 'none'} in {span} of running"


def plan(rows: pd.DataFrame, dataset: Dataset, timeline: Timeline, outcomes: Outcomes) -> Planning:
    """`timeline` and `outcomes` are of these rows."""
    clock, ends = dataset.schema.clock, timeline.event_rows
    unit, size = clock.unit_for(dataset.horizon or 0)
    machine, time = rows[UNIT].astype(str).to_numpy(), rows[TIME].to_numpy()
    failed_at, lead = time[ends] + timeline.left[ends], outcomes.lead[ends]
    median_lead = float(pd.Series(lead).dropna().median())
    life = rows[LIFE].to_numpy()
    spans = [
        *(
            (machine[run.start], "watched", time[run.start], time[run.stop - 1])
            for run in runs(life)
        ),
        *(
            (machine[run.start], "alarm", time[run.start], time[run.stop - 1] + clock.step)
            for run in runs(2 * life + outcomes.on)
            if outcomes.on[run.start]
        ),
        *(
            (machine[row], "false alarm", time[row], time[row])
            for row in np.flatnonzero(outcomes.false_alarm)
        ),
        *(
            (machine[row], "caught" if outcomes.caught[row] else "missed", at, at)
            for row, at in zip(ends, failed_at, strict=True)
        ),
    ]
    events = {
        "machine": machine[ends],
        "failure": dataset.shown_times(failed_at),
        "caught": outcomes.caught[ends],
        f"lead [{unit}]": lead / size,
    }
    return Planning(
        outcomes.counts,
        median_lead,
        median_lead / size,
        float(timeline.durations.sum()),
        timeline.time_in_alarm(outcomes.on),
        pd.DataFrame(events),
        pd.DataFrame(spans, columns=["machine", "kind", "start", "end"]),
    )
