"""`forewarn score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from forewarn.cli import live_options as live
from forewarn.cli import options


def score(
    file: Annotated[Path, Argument(metavar="FILE", help="A file, or a folder of files.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where to write: .csv or .parquet.")],
    page: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write the fleet page, as one file.")
    ] = None,
    model: options.Model = options.DEFAULT_MODEL,
    repairs: options.Repairs = None,
    events: options.Events = None,
    machines: options.Machines = None,
    new: options.New = False,
    notify: Annotated[
        bool, Option("--notify", help="Tell the Apprise URLs in FOREWARN_NOTIFY of new alarms.")
    ] = False,
    notify_from: live.NotifyFrom = "medium",
    link: live.Link = None,
    state: live.State = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    timezone: options.Timezone = None,
) -> None:
    """Score a file with the frozen model."""
    from forewarn.service.batch import score_file

    tables = options.table_files(events, repairs, machines)
    bundle, log = tables.read_into(options.open_bundle(model, decimal, day_first, timezone))
    tables.require_apart_from(out, file)
    print("\n".join(score_file(bundle, file, out, log, new, page)))
    if notify:
        from forewarn.service.engine import Settings
        from forewarn.service.opening import Deployment
        from forewarn.service.scheduled import notify_of

        settings = Settings(new, lowest_notified=notify_from, link=link)
        print(notify_of(Deployment(bundle, model, settings, state), file, log))
