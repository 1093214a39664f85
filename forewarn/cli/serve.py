"""`forewarn serve`."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from forewarn.cli import live_options as live
from forewarn.cli import options
from forewarn.core import limits


def serve(
    source: Annotated[
        str | None,
        Argument(metavar="[SOURCE]", help=f"{live.SOURCE_HELP} Readings can always be posted."),
    ] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65_535, help="0 takes a free one.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs a token in FOREWARN_TOKEN.")
    ] = "127.0.0.1",
    model: options.Model = options.DEFAULT_MODEL,
    repairs: options.Repairs = None,
    events: options.Events = None,
    machines: options.Machines = None,
    new: options.New = False,
    speed: live.Speed = None,
    state: live.State = None,
    fresh: live.Fresh = False,
    keep: live.Keep = limits.KEPT_READINGS,
    silence: live.Silence = None,
    notify_from: live.NotifyFrom = "medium",
    link: live.Link = None,
    query: live.Query = None,
    cursor: live.Cursor = None,
    poll: live.Poll = live.POLL_SECONDS,
    nodes: live.Nodes = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
) -> None:
    """Follow live readings behind the fleet page and a JSON API."""
    if source is None and (speed or query or nodes):
        raise BadParameter("--speed, --query and --nodes need a SOURCE")

    from forewarn.service import serve as serving
    from forewarn.service.engine import Settings
    from forewarn.service.opening import Deployment
    from forewarn.sources.live.opening import SourceOptions

    bundle = options.open_bundle(model, decimal, day_first, timezone)
    tables = options.table_files(events, repairs, machines)
    deployment = Deployment(bundle, model, Settings(new, keep, notify_from, link), state, fresh)
    feed = (
        SourceOptions(source, speed, query, cursor, poll, nodes, by_time=True) if source else None
    )
    serving.serve(deployment.with_tables(tables), feed, host, port, tables, silence)
