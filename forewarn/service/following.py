"""Following a source for the engine: reconnecting, and noticing when it is down or silent."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from forewarn.core.clock import DAY
from forewarn.core.errors import ForewarnError
from forewarn.service.engine import Engine
from forewarn.service.repairs import read_work, remarks_on
from forewarn.service.tables import TableFiles
from forewarn.service.views import newest_time
from forewarn.sources.live.source import TICK_SECONDS, Delivery, Source, SourceDownError

_LEAST_SILENCE = 10  # seconds before a message
_LEAST_ALARMING_SILENCE = 300  # seconds before every machine is called silent
_SILENT_STEPS = 5
_LATE_EXPORT = 1.5  # times the usual wait
_LONGEST_EXPORT = 7 * DAY  # a longer one is a backlog
_DOWN_SECONDS = 60  # before someone is notified
_LONGEST_RETRY_SECONDS = 15


class Follower:
    """A source as the engine sees it, with the clock and the plant's other tables."""

    def __init__(
        self,
        engine: Engine,
        source: Source | None,
        tables: TableFiles | None,
        silence: float | None,
    ) -> None:
        """Without a source, readings come only through `engine.answer`."""
        self._engine, self._source, self._tables = engine, source, tables or TableFiles()
        self._asked_silence, self._export_span = silence, 0.0
        self._heard, self._arrivals = time.monotonic(), engine.counts["arrived"]
        self._is_silent = self._is_alarming = self._has_ended = False
        self._problem: str | None = "not connected yet" if source else None
        self._failures, self._changed_at, self._next_tick = 0, time.time(), 0.0
        self._is_busy = False  # the source had readings when it was last asked
        self._table_versions: list[tuple[int, int]] = []
        self._take_tables(is_first=True)

    def deliveries(self, is_patient: bool = False) -> Iterator[Delivery]:
        """The source's, and empty ones while it is down. Store each before taking the next.

        With `is_patient`, a source that is of no use as it stands counts as down too.
        """
        while source := self._source:
            position = self._engine.position(source)
            try:
                with closing(source.deliveries(position, self._engine.say)) as deliveries:
                    for delivery in deliveries:
                        self._is_up()
                        self._has_ended = delivery.is_last
                        self._is_busy = bool(delivery.pieces)
                        self._export_span = delivery.export_span
                        yield delivery
                return
            except (ForewarnError, OSError) as error:
                # A mistake ends a first run at once. Later it must not take the page down with it.
                is_passing = isinstance(error, SourceDownError | OSError)
                if not (is_passing or (is_patient and self._engine.machines.by_key)):
                    raise
                self._is_down(str(error))
            retry_at = time.monotonic() + min(2**self._failures / 4, _LONGEST_RETRY_SECONDS)
            while time.monotonic() < retry_at:
                time.sleep(TICK_SECONDS)
                yield Delivery()

    def tick(self) -> None:
        """Looks at the clock and at the plant's other tables. Call it often, from one thread."""
        self._take_tables(is_first=False)
        self._listen()
        if time.monotonic() < self._next_tick:
            return
        self._next_tick = time.monotonic() + TICK_SECONDS
        self._engine.tick()
        if self._failures and self._source and time.time() - self._changed_at > _DOWN_SECONDS:
            title = f"{self._source.name} is down"
            body = f"{self._problem}\nNo machine is being watched until it is back."
            self._engine.outbox.post(f"source-down-{self._changed_at:.0f}", title, body)

    def status(self) -> list[dict[str, Any]]:
        """For the page, the health check and the metrics."""
        detail, since_at = self._problem, self._changed_at
        if not detail and self._is_alarming:
            detail, since_at = "no readings come", time.time() - (time.monotonic() - self._heard)
        name = self._source.name if self._source else "POST /api/readings"
        return [{"name": name, "up": detail is None, "detail": detail, "since_at": since_at}]

    def is_catching_up(self) -> bool:
        """Whether it is working through old readings, with more waiting."""
        clock = self._engine.bundle.schema.clock
        if self._has_ended or not self._is_busy or clock.kind != "dates":
            return False
        newest = newest_time(self._engine) or 0
        # A day's grace, since readings that name no zone are taken for UTC.
        return time.time() - newest > DAY + _SILENT_STEPS * clock.step

    def _is_up(self) -> None:
        if self._problem:
            if self._failures and self._source:
                self._engine.say(f"{self._source.name} is back.")
            self._problem, self._failures, self._changed_at = None, 0, time.time()

    def _is_down(self, problem: str) -> None:
        if not self._failures and self._source:
            self._engine.say(f"{self._source.name} is down: {problem.rstrip('.')}. Trying again.")
            self._changed_at = time.time()
        self._problem, self._failures = problem, min(self._failures + 1, 10)

    def _silences(self) -> tuple[float, float]:
        """The seconds without a reading that are worth a message, and an alarm."""
        clock = self._engine.bundle.schema.clock
        if self._asked_silence:
            return self._asked_silence, self._asked_silence
        if clock.kind != "dates":  # nothing says how often readings should come
            return _LEAST_SILENCE, float("inf")
        # The next export is due after as long as the last one covered.
        usual = _SILENT_STEPS * clock.step + _LATE_EXPORT * min(self._export_span, _LONGEST_EXPORT)
        return max(_LEAST_SILENCE, usual), max(_LEAST_ALARMING_SILENCE, usual)

    def _listen(self) -> None:
        if self._arrivals != (arrivals := self._engine.counts["arrived"]) or self._has_ended:
            if self._is_silent and not self._has_ended:
                self._engine.say("The feed is back.")
            self._heard, self._arrivals = time.monotonic(), arrivals
            self._is_silent = self._is_alarming = False
        quiet, (notable, alarming) = time.monotonic() - self._heard, self._silences()
        if quiet > alarming and not self._is_alarming:
            self._is_alarming = True
            self._engine.all_silent()
        if quiet > notable and not self._is_silent:
            self._is_silent = True
            self._engine.say(f"The feed has been silent for {quiet:.0f} s.")

    def _take_tables(self, is_first: bool) -> None:
        stats = [path.stat() if path.exists() else None for path in self._tables.paths]
        versions = [(stat.st_mtime_ns, stat.st_size) if stat else (0, 0) for stat in stats]
        if versions == self._table_versions:
            return
        self._table_versions = versions
        try:
            bundle, log = self._tables.read_into(self._engine.bundle)
            repairs, failures, _ = read_work(log, bundle)
        except ForewarnError as error:
            if is_first and not self._engine.machines.by_key:
                raise
            self._engine.say(f"{error} The repairs known so far still hold.")
            return
        self._engine.add_repairs(repairs, bundle.records, failures)
        for remark in remarks_on(repairs, bundle):
            self._engine.say(remark)
