"""`forewarn watch`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forewarn.cli import options


def watch(
    file: Annotated[str, Argument(metavar="FILE", help="A growing CSV, or - for standard input.")],
    json: Annotated[bool, Option("--json", help="Print one line for each reading.")] = False,
    speed: Annotated[
        float | None,
        Option(
            metavar="X",
            callback=options.positive,
            help="Replay a recording X times as fast, then end.",
        ),
    ] = None,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Where to remember machines (default: .forewarn).")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Forget what an earlier run knew.")] = False,
    silence: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            callback=options.positive,
            help="Say when nothing comes for this long.",
        ),
    ] = None,
    model: options.Model = options.DEFAULT_MODEL,
    repairs: options.Repairs = None,
    new: options.New = False,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
) -> None:
    """Follow live readings."""
    from forewarn.service.display import display_for
    from forewarn.service.watch import Watch

    bundle = options.open_bundle(model, decimal, day_first, timezone)
    path = None if file == "-" else Path(file)
    with closing(display_for(json)) as display:
        monitor = Watch(bundle, path, display, repairs, new)
        if speed:
            monitor.replay(speed)
        else:
            monitor.follow(model, state, fresh, silence)
