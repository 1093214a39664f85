"""Telling the user what goes on: log lines, and a bar for work that turns out to be long."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 3

log = logging.getLogger(__name__)


class _StandardError(logging.Handler):
    """Looks the stream up for each line, because a progress bar or a test may replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno == logging.WARNING else ""
        print(f"{prefix}{record.getMessage()}", file=sys.stderr, flush=True)


_HANDLER = _StandardError()


def log_to_console() -> None:
    """For commands and stages. A program that imports forewarn sets logging up as it likes."""
    logger = logging.getLogger("forewarn")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)


def tracked(items: Iterable[Item], total: int, doing: str) -> Iterator[Item]:
    """The items. After a few seconds, a terminal gets a bar, and a log gets lines."""
    reported, bar = time.monotonic(), None
    with ExitStack() as stack:
        for done, item in enumerate(items, start=1):
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)
            elif time.monotonic() - reported > QUIET_SECONDS and done < total:
                reported = time.monotonic()
                if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
                    from rich.console import Console
                    from rich.markup import escape
                    from rich.progress import Progress

                    console = Console(stderr=True)
                    bar = Progress(console=console, transient=True, redirect_stdout=False)
                    bar.add_task(escape(doing), total=total, completed=done)
                    stack.enter_context(bar)
                else:
                    log.info("  %s: %d of %d", doing, done, total)
            yield item
