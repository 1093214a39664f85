"""Showing the answers: as JSON lines, as a live table, or as a log of raised alarms."""

import json
import sys
import time
from collections import deque

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from forewarn.service import views
from forewarn.service.engine import Answer, Engine
from forewarn.service.notifications import printable
from forewarn.service.summary import verdict

_REDRAW_SECONDS = 0.25
_MESSAGES_SHOWN = 5
_LINES_BESIDES_MACHINES = 12
_STYLES = {"alarm": "bold red", "abnormal": "red", "stuck": "yellow", "silent": "yellow"}


class Display:
    """JSON lines on standard output; all else goes to standard error."""

    def show(self, answers: list[Answer], engine: Engine) -> None:
        """Called for every delivery, also for an empty one."""
        if answers:
            print("\n".join(json.dumps(row, default=str) for _, row in answers), flush=True)

    def say(self, message: str) -> None:
        """A message for the user, from any thread."""
        print(printable(message), file=sys.stderr, flush=True)

    def finish(self, engine: Engine) -> None:
        """The feed has ended, or the user has stopped it."""


class Log(Display):
    """A line for each alarm that is raised, and the table at the end."""

    def __init__(self) -> None:
        self.console = Console()

    def show(self, answers: list[Answer], engine: Engine) -> None:
        scorer = engine.machines.scorer
        reasons = {column: alarm.reason for column, alarm in scorer.alarms.items()}
        for _, row in answers:
            if row["raised"] if "raised" in row else any(row[column] for column in reasons):
                keys = list(row.values())[: list(row).index(scorer.columns[0])]
                self.announce(f"{' '.join(map(str, keys))}  {verdict(row, reasons)}")

    def announce(self, line: str) -> None:
        """Shows that an alarm was raised."""
        print(printable(line), flush=True)

    def finish(self, engine: Engine) -> None:
        if engine.machines.by_key:
            self.console.print(_table(engine, len(engine.machines.by_key)))


class Board(Log):
    """The table, redrawn in place, above the latest messages."""

    def __init__(self) -> None:
        super().__init__()
        self._messages: deque[str] = deque(maxlen=_MESSAGES_SHOWN)
        self._live, self._next_drawing = Live(console=self.console, auto_refresh=False), 0.0

    def show(self, answers: list[Answer], engine: Engine) -> None:
        super().show(answers, engine)
        if time.monotonic() > self._next_drawing:
            self._draw(engine)

    def announce(self, line: str) -> None:
        self._messages.append(printable(line))

    def say(self, message: str) -> None:
        if self._live.is_started:
            self.announce(message)
        else:
            super().say(message)

    def finish(self, engine: Engine) -> None:
        try:
            self._draw(engine)
        finally:
            self._live.stop()

    def _draw(self, engine: Engine) -> None:
        table = _table(engine, max(self.console.height - _LINES_BESIDES_MACHINES, 3))
        self._live.start()
        self._live.update(Group(table, *map(Text, list(self._messages))), refresh=True)
        self._next_drawing = time.monotonic() + _REDRAW_SECONDS


def _table(engine: Engine, most: int) -> Table:
    figures, clock = engine.machines.scorer.main_figures, engine.bundle.schema.clock
    entries = views.fleet(engine)
    table = Table("machine", *(name.replace("_", " ") for name in figures), "state", "last reading")
    table.caption = f"and {len(entries) - most:,} calmer ones" if len(entries) > most else None
    for entry in entries[:most]:
        values = (entry["scores"][name] for name in figures)
        cells = [
            entry["machine"],
            *("" if value is None else f"{value:.3g}" for value in values),
            ": ".join(filter(None, [entry["status"], entry["reason"]])),
            clock.say_time(entry["time"]),
        ]
        table.add_row(
            *(Text(printable(cell)) for cell in cells), style=_STYLES.get(entry["status"])
        )
    return table


def display_for(as_json: bool) -> Display:
    """JSON if it is asked for, the live table in a terminal, and otherwise a log."""
    return Display() if as_json else Board() if sys.stdout.isatty() else Log()
