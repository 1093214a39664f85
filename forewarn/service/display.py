"""Showing the answers: as JSON lines, as a live table, or as a log of raised alarms."""

import json
import sys
import time
from collections import deque
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from forewarn.service.status import machine_status
from forewarn.service.summary import verdict
from forewarn.service.watcher import Answer

ALARMS = {"alarm": "reason", "health_alarm": "health_reason", "warning": "warning_reason"}
_FIGURES = ["risk", "health", "forecast", "time_to_limit"]
_REDRAW_SECONDS = 0.25


class Display:
    """JSON lines on standard output; all else goes to standard error."""

    def show(self, answers: list[Answer]) -> None:
        if answers:
            print("\n".join(json.dumps(row, default=str) for _, row in answers), flush=True)

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def close(self) -> None:
        pass


class Log(Display):
    """A line for each alarm that is raised, and the table at the end."""

    def __init__(self) -> None:
        self.console = Console()
        self.latest: dict[str, tuple[dict[str, Any], float]] = {}

    def show(self, answers: list[Answer]) -> None:
        for machine, row in answers:
            stale = {"late", "repeated"} & set((row["flags"] or "").split("; "))
            shown = self.latest.get(machine, [{}])[0]
            if machine and not (stale and any(shown.get(name) for name in ALARMS)):
                self.latest[machine] = row, time.monotonic()
            if row["raised"] if "raised" in row else any(row.get(name) for name in ALARMS):
                keys = [
                    str(row[key])
                    for key in list(row)[: min(map(list(row).index, _first_figures(row)))]
                ]
                self.announce(f"{' '.join(keys)}  {verdict(row, ALARMS)}")

    def announce(self, line: str) -> None:
        print(_printable(line), flush=True)

    def table(self, most: int) -> Table:
        ranked = sorted(
            self.latest.items(),
            key=lambda item: machine_status(item[1][0], ALARMS).urgency,
            reverse=True,
        )
        figures = _first_figures(ranked[0][1][0]) if ranked else []
        table = Table("machine", *(name.replace("_", " ") for name in figures), "state", "heard")
        table.caption = f"and {len(ranked) - most} calmer ones" if len(ranked) > most else None
        for machine, (row, heard) in ranked[:most]:
            cells = ["" if row[name] is None else f"{row[name]:.3g}" for name in figures]
            cells = [machine, *cells, verdict(row, ALARMS), f"{time.monotonic() - heard:.0f} s ago"]
            style = "bold red" if any(row.get(name) for name in ALARMS) else None
            table.add_row(*(Text(_printable(cell)) for cell in cells), style=style)
        return table

    def close(self) -> None:
        if self.latest:
            self.console.print(self.table(len(self.latest)))


class Board(Log):
    """The table, redrawn in place, above the latest messages."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: deque[str] = deque(maxlen=5)
        self.live, self.drawn = Live(console=self.console, auto_refresh=False), 0.0
        self.live.start()

    def show(self, answers: list[Answer]) -> None:
        super().show(answers)
        if time.monotonic() - self.drawn > _REDRAW_SECONDS:
            self._draw()

    def announce(self, line: str) -> None:
        self.messages.append(_printable(line))

    def say(self, message: str) -> None:
        self.announce(message)

    def _draw(self) -> None:
        table = self.table(max(self.console.height - 12, 3))
        self.live.update(Group(table, *map(Text, self.messages)), refresh=True)
        self.drawn = time.monotonic()

    def close(self) -> None:
        if self.latest:
            self._draw()
        self.live.stop()


def _first_figures(row: dict[str, Any]) -> list[str]:
    return [name for name in _FIGURES if name in row]


def _printable(text: str) -> str:
    """A feed's text must not drive the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def display_for(as_json: bool) -> Display:
    return Display() if as_json else Board() if sys.stdout.isatty() else Log()
