"""Options that `watch` and `serve` share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from forewarn.cli.options import positive

SOURCE_HELP = (
    "A growing CSV or JSON Lines file, - for standard input, a folder into which exports drop, "
    "mqtt://HOST/TOPIC, opc.tcp://HOST:PORT, or a database's URL."
)
POLL_SECONDS = 5

Speed = Annotated[
    float | None,
    Option("--speed", metavar="X", callback=positive, help="Replay a recording X times as fast."),
]
State = Annotated[
    Path | None,
    Option("--state", metavar="DIR", help="Where machines are remembered (default: in .forewarn)."),
]
Fresh = Annotated[
    bool, Option("--fresh", help="Discard all that earlier runs stored, alarms and feedback too.")
]
Silence = Annotated[
    float | None,
    Option(
        "--silence",
        metavar="SECONDS",
        callback=positive,
        help="Call the feed silent when nothing comes for this long.",
    ),
]
Keep = Annotated[
    int, Option("--keep", metavar="N", min=100, help="Readings to keep of each machine.")
]
Query = Annotated[
    str | None,
    Option("--query", metavar="SQL", help="The SELECT that gives a database's readings."),
]
Cursor = Annotated[
    str | None,
    Option(
        "--cursor", metavar="COL", help="The query's column that only grows (default: its time)."
    ),
]
Poll = Annotated[
    float, Option("--poll", metavar="SECONDS", callback=positive, help="Between two queries.")
]
Nodes = Annotated[
    Path | None,
    Option("--nodes", metavar="FILE", help="OPC UA: a table of node, machine and sensor."),
]
NotifyFrom = Annotated[
    Literal["low", "medium", "high"],
    Option(
        "--notify-from",
        metavar="PRIORITY",
        help="The lowest that the Apprise URLs in FOREWARN_NOTIFY hear of: low, medium or high.",
    ),
]
Link = Annotated[
    str | None,
    Option(
        "--link", metavar="URL", help="The fleet page, as the people who are notified reach it."
    ),
]
