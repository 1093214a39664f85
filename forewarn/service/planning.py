"""`forewarn plan`, and the chance of failing within any time, from a bundle's remaining life."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.analyses.remaining.distribution import chance_within
from forewarn.analyses.remaining.model import CURVE, RemainingLife
from forewarn.analyses.remaining.plan import MaintenancePlan, make_plan
from forewarn.bundle.bundle import Bundle
from forewarn.core import files, limits
from forewarn.core.clock import Duration
from forewarn.core.errors import ForewarnError
from forewarn.dataset.lives import Repairs
from forewarn.scoring.recorded import Chronology, score_record
from forewarn.service.absence import Failures, failures_of, has_failed, joined, marked_failures
from forewarn.service.repairs import read_work, remarks_on
from forewarn.sources.pieces import wide_pieces
from forewarn.sources.schema import Readings

_PART = "remaining"
_SHOWN = 10
_BY_AGE_ALONE = (
    "The life left comes from age alone: training could not show that the sensors tell more. "
    "Before you follow the plan, read its backtest in the report."
)


def _model(bundle: Bundle) -> RemainingLife:
    if _PART not in bundle.models:
        raise ForewarnError(
            "This model has no remaining life. `dvc repro` learns it from histories that end in "
            "failures; the report says why it did not."
        )
    return bundle.models[_PART]


def chance_of_failure(bundle: Bundle, scores: pd.DataFrame, within: Duration) -> pd.Series:
    """For each scored row; NaN where it has no estimate."""
    model = _model(bundle)
    if CURVE not in scores:
        raise ForewarnError(f"The scores have no column '{CURVE}'. Give all that `score` gave.")
    try:
        span = bundle.schema.clock.span(within, "within")
    except ValueError as error:
        raise ForewarnError(f"within cannot be {within!r}: {error}.") from None
    distinct, inverse = np.unique(scores[CURVE].to_numpy(float), return_inverse=True)
    chances = chance_within(model.quantiles(distinct), span)
    return pd.Series(chances[inverse], scores.index, name="chance_of_failure")


def with_plan_options(
    bundle: Bundle,
    jobs_per_week: int | None,
    cost_repair: float | None,
    cost_breakdown: float | None,
    cost_wasted_life: float | None,
) -> Bundle:
    """The bundle with only what a plan uses, and these in place of the project's params."""
    options = {
        "jobs_per_week": jobs_per_week,
        "cost_repair": cost_repair,
        "cost_breakdown": cost_breakdown,
        "cost_wasted_life": cost_wasted_life,
    }
    given: dict = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if not 0 <= value < np.inf:
            raise ForewarnError(f"{name} is {value}. Give a number of 0 or more.")
    risk = {name: model for name, model in bundle.models.items() if name == "risk"}
    return replace(bundle, models=risk | {_PART: replace(_model(bundle), **given)})


def plan_readings(
    bundle: Bundle, readings: Readings, repairs: Repairs, new: bool, failures: Failures
) -> MaintenancePlan:
    """From each machine's last reading in service."""
    chronology = Chronology.from_times(readings.unit, readings.time, bundle.schema)
    scores = score_record(bundle.scorer(new, repairs), readings, chronology=chronology)
    rows = pd.DataFrame(
        {"machine": readings.unit.categorical(), "time": readings.time, "curve": scores[CURVE]}
    )
    if bundle.schema.time is None:
        rows["time"] = 1.0 + rows.groupby("machine", observed=True).cumcount()
    rows = rows[~chronology.ahead].dropna(subset=["machine", "time"])
    if rows.empty:
        raise ForewarnError("No reading has both a machine and a time. Check the export.")
    last_ran = (
        rows[readings.running[rows.index] != 0].groupby("machine", observed=True)["time"].max()
    )
    rows = rows.iloc[np.lexsort((rows["time"], rows["curve"].notna()))]
    latest = rows.drop_duplicates("machine", keep="last")
    model, now = _model(bundle), rows["time"].max()

    def repaired_since(name: str, time: float) -> bool:
        machine = bundle.lives.identify(name)
        # Of the training log, only work that explains why the machine is down now counts.
        logged = [back for back in bundle.lives.repairs.get(machine, []) if back < now + model.week]
        return any(
            back > time for back in repairs.get(machine, []) + (logged if time < now else [])
        )

    def is_down(name: str) -> bool:
        done, until = repairs.get(bundle.lives.identify(name), []), now + bundle.schema.clock.step
        return has_failed(
            failures_of(name, failures, bundle), done, last_ran.get(name, -np.inf), until
        )

    failed = list(map(is_down, latest["machine"]))
    repaired = list(map(repaired_since, latest["machine"], latest["time"]))
    return make_plan(model, latest.assign(repaired=repaired, failed=failed), bundle.schema)


def plan_file(bundle: Bundle, path: Path, out: Path, log: Path | None, new: bool) -> list[str]:
    """Writes the plan, and returns what there is to say about it."""
    if out.suffix.lower() != ".csv":
        raise ForewarnError(f"Cannot write {out}. Give --out a name that ends in .csv.")
    bundle = bundle.with_day_order_of(path)
    work, (readings, marked) = read_work(log, bundle), _read(bundle, path)
    plan = plan_readings(bundle, readings, work.repairs, new, joined(marked, work.failures))
    files.write_csv(out, plan.table)
    due = plan.table.dropna(subset="service by").head(_SHOWN)
    return [
        *remarks_on(work.repairs, bundle),
        *plan.sentences(bundle.schema.clock),
        *([_BY_AGE_ALONE] if _model(bundle).by_age_alone else []),
        *(["Service first:"] if len(due) else []),
        *(f"  {row['machine']} by {row['service by']}" for _, row in due.iterrows()),
        f"The plan for all {len(plan.table):,} machines: {out}",
    ]


def _read(bundle: Bundle, path: Path) -> tuple[Readings, Failures]:
    """The readings, and the failures that their label column marks."""
    schema, pieces, rows = bundle.schema, [], 0
    marked: Failures = {}
    wanted = [*schema.inputs, *schema.keys, *filter(None, [bundle.label.column])]
    for cells in wide_pieces(path, schema, wanted):
        rows += len(cells)
        limits.require_within(
            rows * len(schema.sensors),
            limits.READINGS // 4,
            f"readings in {path}",
            "Give only the readings since each machine's last repair.",
        )
        named = cells if path.is_dir() else replace(cells, run=bundle.run_in(path))
        pieces.append(schema.parse(named))
        marked = joined(marked, marked_failures(bundle, cells, pieces[-1]))
    if not rows:
        raise ForewarnError(f"{path} has a header but no rows. Export it again.")
    return Readings.joined(pieces), marked
