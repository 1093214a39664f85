"""`forewarn init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forewarn.cli import options
from forewarn.core.errors import ForewarnError, suggestion
from forewarn.project.template import EXAMPLES


def init(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    example: Annotated[
        str | None, Option(metavar="NAME", help=f"A ready-made project: {', '.join(EXAMPLES)}.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="PATH", help="Your file, or folder of files.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of failures, or of remaining life.")
    ] = None,
    failure: Annotated[str | None, Option(metavar="WORD", help="Its word for a failure.")] = None,
    unit: Annotated[
        str | None, Option(metavar="COL", help="The column that names the machine.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="The column of times or cycles.")
    ] = None,
    conditions: Annotated[
        list[str] | None,
        Option(metavar="COL", help="An operating condition, such as speed or load. Repeatable."),
    ] = None,
    failures: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A failure or maintenance log. Repeatable.")
    ] = None,
    events: options.Events = None,
    repairs: options.Repairs = None,
    machines: options.Machines = None,
    run_to_failure: Annotated[
        bool, Option("--run-to-failure", help="Each machine fails at its last reading.")
    ] = False,
    horizon: Annotated[
        str | None,
        Option(metavar="H", help="How far ahead the risk alarm warns: 30 (cycles) or 24h."),
    ] = None,
    signal: Annotated[
        str | None, Option(metavar="COL", help="A process signal to forecast.")
    ] = None,
    limit: Annotated[
        float | None, Option(metavar="X", help="The value that it must not pass.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="PATH", help="Test data, instead of holding rows out.")
    ] = None,
    test_remaining: Annotated[
        Path | None, Option(metavar="FILE", help="Life left after each test machine.")
    ] = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
) -> None:
    """Make a project from your data or an example."""
    from forewarn.project.survey.hints import Hints

    hints = Hints(
        data=data,
        target=target,
        failure=failure,
        unit=unit,
        time=time,
        conditions=tuple(conditions or ()),
        failures=tuple(failures or ()),
        events=tuple(events or ()),
        repairs=tuple(repairs or ()),
        machines=machines,
        run_to_failure=run_to_failure,
        horizon=horizon,
        signal=signal,
        limit=limit,
        test=test,
        test_remaining=test_remaining,
        decimal=decimal,
        day_first=day_first,
        timezone=timezone,
    )
    if example is None and data is None:
        raise ForewarnError("Give --data PATH for your own readings, or --example NAME.")
    if example is not None and example not in EXAMPLES:
        raise ForewarnError(
            f"There is no example '{example}'.{suggestion(example, EXAMPLES)} "
            f"The examples are {', '.join(EXAMPLES)}."
        )
    if example and hints != Hints():
        raise ForewarnError("An example has its own data and params. Give --example alone.")

    from forewarn.project.create import create_project

    print("\n".join(create_project(directory, example, hints)))
