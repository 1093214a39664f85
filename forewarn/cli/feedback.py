"""`forewarn feedback`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from forewarn.cli import live_options as live


def feedback(
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the log, as CSV.")],
    state: live.State = None,
) -> None:
    """Export the repairs and verdicts entered on the page, as a log to train on."""
    from forewarn.service.feedback import export_feedback

    print("\n".join(export_feedback(state, out)))
