"""Options that several commands share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import available_timezones

import typer

if TYPE_CHECKING:
    from forewarn.bundle.bundle import Bundle
    from forewarn.service.tables import TableFiles

DEFAULT_MODEL = Path("models/model.forewarn")

Model = Annotated[Path, typer.Option("--model", metavar="PATH", help="The bundle.")]
Repairs = Annotated[
    list[Path] | None,
    typer.Option(
        "--repairs",
        metavar="FILE",
        help="When machines or their parts were back as new. Repeatable.",
    ),
]
Events = Annotated[
    list[Path] | None,
    typer.Option("--events", metavar="FILE", help="Error codes and other events. Repeatable."),
]
Machines = Annotated[
    Path | None,
    typer.Option("--machines", metavar="FILE", help="The machine list: model, age and the like."),
]
New = Annotated[
    bool, typer.Option("--new", help="Machines that the model does not know start as new.")
]
Decimal = Annotated[
    Literal[".", ","] | None,
    typer.Option("--decimal", metavar="MARK", help="The decimal mark, if in doubt: . or ,"),
]
DayFirst = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first",
        show_default=False,
        help="Whether 01/02 is 1 February or 2 January, if in doubt.",
    ),
]


def _known_zone(name: str | None) -> str | None:
    if name is not None and name not in available_timezones():
        raise typer.BadParameter("write a zone such as UTC or Europe/Berlin")
    return name


Timezone = Annotated[
    str | None,
    typer.Option(
        "--timezone",
        metavar="ZONE",
        callback=_known_zone,
        help="The zone of times that name none, such as Europe/Berlin.",
    ),
]


def positive(value: float | None) -> float | None:
    """The callback of an option that must be above zero."""
    if value is not None and not value > 0:
        raise typer.BadParameter("it must be above 0")
    return value


def table_files(
    events: list[Path] | None, repairs: list[Path] | None, machines: Path | None
) -> "TableFiles":
    """The plant's other tables, as the options name them."""
    from forewarn.service.tables import TableFiles

    return TableFiles(events or (), repairs or (), machines)


def open_bundle(
    model: Path, decimal: str | None, day_first: bool | None, timezone: str | None = None
) -> "Bundle":
    """The bundle, set to read numbers and dates as the options say."""
    from forewarn.bundle.bundle import load_bundle

    bundle = load_bundle(model)
    options = {"decimal": decimal, "day_first": day_first, "timezone": timezone}
    given = {name: value for name, value in options.items() if value is not None}
    read = bundle.schema.read.model_copy(update=given)
    return bundle.with_schema(replace(bundle.schema, read=read))
