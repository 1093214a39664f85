"""`forewarn compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from forewarn.cli import options


def compare(
    deployed: Annotated[Path, Argument(metavar="DEPLOYED", help="The bundle in service.")],
    candidate: Annotated[Path, Argument(metavar="CANDIDATE", help="The one that may replace it.")],
    file: Annotated[Path, Argument(metavar="FILE", help="Readings from after both were trained.")],
    repairs: options.Repairs = None,
    events: options.Events = None,
    machines: options.Machines = None,
    fail_on_worse: Annotated[
        bool, Option("--fail-on-worse", help="Exit with 1 if the candidate is really worse.")
    ] = False,
    new: options.New = False,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
) -> None:
    """Tell whether a candidate bundle does better than the deployed one on later readings."""
    from forewarn.project.review.review import review_bundles
    from forewarn.service import compare as comparing

    tables = options.table_files(events, repairs, machines)
    (old, log), (new_one, _) = (
        tables.read_into(
            options.open_bundle(model, decimal, day_first, timezone), unused_is_fine=True
        )
        for model in (deployed, candidate)
    )
    comparison = comparing.compare(old, new_one, file, log, new)
    print(review_bundles(comparison))
    if fail_on_worse and comparison.is_worse:
        raise Exit(1)
