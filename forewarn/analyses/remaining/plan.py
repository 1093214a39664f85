"""The maintenance plan: the fleet by urgency, with a service-by date for each machine."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.analyses.remaining.distribution import after_surviving, chance_within, summary
from forewarn.analyses.remaining.model import (
    HIGHEST,
    LOWEST,
    REMAINING,
    RemainingLife,
    is_overruled,
)
from forewarn.analyses.remaining.schedule import schedule
from forewarn.core.arrays import Array, Table
from forewarn.core.clock import DAY, Clock
from forewarn.sources.schema import Schema

WEEK, _MONTH = 7 * DAY, 30 * DAY


@dataclass(frozen=True)
class Outlook:
    """What the fleet can expect within some time. A machine counts for one breakdown at most."""

    within: float  # in clock units
    left_alone: float  # breakdowns, if nothing is serviced
    with_plan: float
    services: int


@dataclass(frozen=True)
class MaintenancePlan:
    """A row for each machine, the most urgent first, and the coming week and month."""

    table: Table
    week: Outlook
    month: Outlook

    def sentences(self, clock: Clock) -> list[str]:
        """The outlook in words."""
        return [
            f"Next {clock.say(outlook.within)}: {outlook.left_alone:.1f} breakdowns expected if "
            f"nothing is serviced, {outlook.with_plan:.1f} with the plan "
            f"(services due: {outlook.services})."
            for outlook in (self.week, self.month)
        ]


def make_plan(model: RemainingLife, latest: pd.DataFrame, schema: Schema) -> MaintenancePlan:
    """`latest` has each machine's last reading in service: its `machine`, `time` and `curve`,
    and whether it was `repaired` since, or has `failed`.

    With dates, the plan starts at the fleet's last reading. Without, each machine's own is now.
    """
    time, dated = latest["time"].to_numpy(float), schema.clock.kind == "dates"
    now = np.full(len(time), time.max(initial=0)) if dated else time
    quantiles = model.quantiles(curve := latest["curve"].to_numpy(float))
    silent = now - time > max(model.week, 2 * schema.clock.step)
    repaired, failed = latest["repaired"].to_numpy(bool), latest["failed"].to_numpy(bool)
    judged = ~silent & ~repaired & ~failed & ~np.isnan(quantiles[:, 0])
    quantiles[~judged] = np.nan
    quantiles[judged] = after_surviving(quantiles[judged], (now - time)[judged])

    wanted, due = np.full((2, len(time)), np.nan)
    wanted[judged] = model.costs.service_in(quantiles[judged])
    due[judged] = schedule(quantiles[judged], model.costs, model.week, model.jobs_per_week)
    month = _MONTH if dated and model.week == WEEK else 4 * model.week
    notes = {
        "not planned: it has failed": failed,
        "not planned: it was repaired since its last reading": repaired,
        "not planned: it has had no usable reading for too long": silent,
        "not planned: its sensors are missing, or show no trend yet": ~judged,
        "its risk alarm is on, so its life left is cut to agree": is_overruled(curve),
        "run it to failure: no service pays": np.isnan(wanted),
        "no room before it is likely to fail": np.isnan(due),
        "moved to keep to the limit of jobs": due // model.week != wanted // model.week,
    }
    lengths = summary(quantiles, model.cap or np.inf)
    digits = 1 if model.week >= 10 * model.unit else 3
    unit = " [h]" if dated else ""
    table = pd.DataFrame(
        {
            "machine": latest["machine"].to_numpy(str),
            "service by": _shown(now + due, schema, model.week),
            **{
                name + unit: (length / model.unit).round(digits)
                for name, length in zip((REMAINING, LOWEST, HIGHEST), lengths, strict=True)
            },
            **{
                f"chance of failure in {schema.clock.say(span)}": (
                    chance_within(quantiles, span).round(3)
                )
                for span in (model.week, month)
            },
            "last reading": _shown(time, schema, 0),
            "note": np.select(list(notes.values()), list(notes), ""),
        }
    )
    # A machine for which there is no room keeps the rank of the date that it should have had.
    date = pd.Series(_shown(now + np.where(np.isnan(due), wanted, due), schema, model.week))
    urgency = date if dated else date - np.floor(now)
    order = np.lexsort((-chance_within(quantiles, model.week), urgency.rank(na_option="bottom")))
    table = table.iloc[order].reset_index(drop=True)
    table.insert(0, "rank", 1 + np.arange(len(table)))
    outlooks = (_outlook(quantiles[judged], due[judged], span) for span in (model.week, month))
    return MaintenancePlan(table, *outlooks)


def _outlook(quantiles: Array, due: Array, within: float) -> Outlook:
    return Outlook(
        within,
        float(chance_within(quantiles, within).sum()),
        float(chance_within(quantiles, np.fmin(due, within)).sum()),
        int((due < within).sum()),
    )


def _shown(times: Array, schema: Schema, week: float) -> Array:
    """In the plant's own zone, as a spreadsheet reads dates; to the day if weeks are that long."""
    if schema.clock.kind != "dates":
        return np.floor(times) if schema.clock.step >= 1 else times
    reachable = np.where(times < pd.Timestamp.max.timestamp() - DAY, times, np.nan)
    dates = pd.to_datetime(reachable, unit="s", utc=True).tz_convert(schema.read.timezone)
    return np.asarray(dates.strftime("%Y-%m-%d" if week >= WEEK else "%Y-%m-%d %H:%M:%S"))
