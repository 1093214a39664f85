"""`forewarn watch`."""

from typing import Annotated

from typer import Argument, Option

from forewarn.cli import live_options as live
from forewarn.cli import options
from forewarn.core import limits


def watch(
    source: Annotated[str, Argument(metavar="SOURCE", help=live.SOURCE_HELP)],
    json: Annotated[bool, Option("--json", help="Print one line for each reading.")] = False,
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
    """Follow live readings in a terminal or a pipe."""
    from forewarn.service import watch as watching
    from forewarn.service.display import display_for
    from forewarn.service.engine import Settings
    from forewarn.service.opening import Deployment
    from forewarn.sources.live.opening import SourceOptions

    bundle = options.open_bundle(model, decimal, day_first, timezone)
    tables = options.table_files(events, repairs, machines)
    deployment = Deployment(bundle, model, Settings(new, keep, notify_from, link), state, fresh)
    feed = SourceOptions(source, speed, query, cursor, poll, nodes)
    watching.watch(deployment.with_tables(tables), feed, display_for(json), tables, silence)
