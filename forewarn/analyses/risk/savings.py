"""What the alarm cost on the test rows, beside every policy that needs no sensors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.events import Outcomes
from forewarn.alarms.intervals import Interval, Resampler, interval_from
from forewarn.alarms.replacement import Costs
from forewarn.analyses.risk.held_out import OVER_LIMIT, WITHOUT_LIFE, HeldOut
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.rivals import Rivals, ages, life_table
from forewarn.core.arrays import Array, Table
from forewarn.dataset.dataset import Dataset

MODEL, RUN_TO_FAILURE = "the model", "run to failure"
WITHOUT_BASELINE = "the model for machines without a baseline"


@dataclass(frozen=True)
class Savings:
    """`policies` has a row for each: whether it needs sensors, its record and its cost."""

    policies: Table
    best_without_sensors: str
    saving: Interval  # against that policy
    limit: str | None  # the name of the single-sensor limit's row

    def cost_of(self, policy: str) -> float:
        """Over the test rows."""
        return float(self.policies.set_index("policy")["cost"][policy])


def price_policies(
    test: HeldOut,
    dataset: Dataset,
    model: RiskModel,
    rivals: Rivals,
    costs: Costs,
    resampler: Resampler,
) -> Savings:
    """`resampler` has groups for the test rows, followed by those of the unseen failures.

    The best policy is picked with hindsight, in each resample too, which can only count against
    the model.
    """
    timeline = test.timeline
    limit = f"a limit: {rivals.limit.text(model.features.names)}" if rivals.limit else None
    with_sensors = {MODEL: test.outcomes.on}
    if model.without_life:
        sustained = timeline.sustained(test.scores[WITHOUT_LIFE].to_numpy())
        with_sensors[WITHOUT_BASELINE] = sustained >= model.without_life.threshold
    if limit:
        with_sensors[limit] = timeline.sustained(test.scores[OVER_LIMIT].to_numpy()) >= 0
    rows, draws = [], {}
    for name, on in (with_sensors | _blind_alarms(test, dataset, rivals)).items():
        outcomes = timeline.outcomes(on)
        cost = _cost_by_row(outcomes, len(test.unseen), costs)
        draws[name] = resampler.total(cost)
        record = {
            "caught": outcomes.counts.caught,
            "missed": outcomes.counts.missed + len(test.unseen),
            "false alarms": outcomes.counts.false_alarms,
            "time in alarm": timeline.time_in_alarm(on),
        }
        sensors = model.uses_sensors if name == MODEL else name in with_sensors
        rows.append({"policy": name, "sensors": sensors, **record, "cost": cost.sum()})
    for name, (total, draws[name]) in _replacing(test, dataset, rivals, costs, resampler).items():
        rows.append({"policy": name, "sensors": False, "cost": total})
    policies = pd.DataFrame(rows)
    blind = policies[~policies["sensors"]].set_index("policy")["cost"]
    gains = np.array([draws[name] - draws[MODEL] for name in blind.index])
    # The imagined failures are missed by the model alone, or caught by it alone.
    failures = np.r_[test.outcomes.caught | test.outcomes.missed, np.ones(len(test.unseen), bool)]
    swing = resampler.imagined(failures) * max(costs.missed - costs.repair, 0)
    worse = gains - swing * ~blind.index.isin([RUN_TO_FAILURE, MODEL])[:, None]
    saving = interval_from(
        float(blind.min() - policies["cost"].iloc[0]),
        gains.min(axis=0),
        worse.min(axis=0),
        gains.min(axis=0) + swing * model.uses_sensors,
    )
    cheapest = str(blind.iloc[::-1].idxmin())  # of equals, not the model
    return Savings(policies, "follow its alarms" if cheapest == MODEL else cheapest, saving, limit)


def _blind_alarms(test: HeldOut, dataset: Dataset, rivals: Rivals) -> dict[str, Array]:
    """Inspections that follow no reading, each counted as an alarm that stands."""
    never, clock = np.zeros(len(test.rows), bool), dataset.schema.clock
    interval = test.timeline.policy.hold_off
    every = f"inspect every {clock.say(interval)}" if interval else "inspect every row"
    alarms = {RUN_TO_FAILURE: never, every: ~never}
    if rivals.inspect_from:
        name = f"{every} from an age of {clock.say(rivals.inspect_from)}"
        alarms[name] = ages(test.rows, dataset) >= rivals.inspect_from
    return alarms


def _cost_by_row(outcomes: Outcomes, unseen: int, costs: Costs) -> Array:
    by_row = costs.total(outcomes.caught, outcomes.missed, outcomes.false_alarm)
    return np.r_[by_row, np.full(unseen, costs.missed)]


def _replacing(
    test: HeldOut, dataset: Dataset, rivals: Rivals, costs: Costs, resampler: Resampler
) -> dict[str, tuple[float, Array]]:
    """Each replacement policy's cost over the test's machine-time, and its resamples."""
    if not rivals.replacements:
        return {}
    last, table = life_table(test.rows, dataset, rivals.age_band, test.unseen.index.to_numpy())
    if not table.failures.any():
        return {}
    durations = np.r_[test.timeline.durations, np.zeros(len(test.unseen))]
    pooled, drawn = table.pooled(), table.pooled(resampler.weights(last))
    priced = {}
    for policy in rivals.replacements:
        how = "every" if "interval" in policy.name else "at an age of"
        priced[f"replace {how} {dataset.schema.clock.say(policy.every or 0)}"] = (
            float(policy.cost_rate(pooled, costs) * durations.sum()),
            policy.cost_rate(drawn, costs) * resampler.total(durations),
        )
    return priced
