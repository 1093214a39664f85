"""`forewarn plan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forewarn.cli import options


def plan(
    file: Annotated[Path, Argument(metavar="FILE", help="The latest readings: a file or folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the plan.")] = Path(
        "plan.csv"
    ),
    jobs_per_week: Annotated[
        int | None, Option(metavar="N", min=1, help="The most services in a week.")
    ] = None,
    cost_repair: Annotated[
        float | None, Option(metavar="X", min=0, help="Of a planned repair; else as in training.")
    ] = None,
    cost_breakdown: Annotated[
        float | None, Option(metavar="X", min=0, help="Of a breakdown.")
    ] = None,
    cost_wasted_life: Annotated[
        float | None, Option(metavar="X", min=0, help="Of each hour (or cycle) thrown away.")
    ] = None,
    model: options.Model = options.DEFAULT_MODEL,
    repairs: options.Repairs = None,
    events: options.Events = None,
    machines: options.Machines = None,
    new: options.New = False,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
) -> None:
    """Rank the fleet, and give each machine a date to service it by."""
    from forewarn.service.planning import plan_file, with_plan_options

    tables = options.table_files(events, repairs, machines)
    bundle, log = tables.read_into(options.open_bundle(model, decimal, day_first, timezone))
    tables.require_apart_from(out, file)
    bundle = with_plan_options(bundle, jobs_per_week, cost_repair, cost_breakdown, cost_wasted_life)
    print("\n".join(plan_file(bundle, file, out, log, new)))
