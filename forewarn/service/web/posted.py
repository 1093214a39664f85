"""Readings that are posted. Requests that wait together are scored in one pass, and one commit."""

import queue
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.service.engine import Engine
from forewarn.service.state.database import StateError
from forewarn.sources.live.records import Record, RecordReader, as_cells
from forewarn.sources.live.source import TICK_SECONDS

SOURCE = "The request"
Rows = list[dict[str, Any]]


class _Request(NamedTuple):
    records: list[Record]
    answer: Future[Rows]


class PostedReadings:
    """Any thread may submit. One thread calls `work` again and again."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._reader = engine, RecordReader(engine.bundle.schema)
        self._waiting = queue.SimpleQueue[_Request]()

    def submit(self, records: list[Record]) -> Future[Rows]:
        """The future has the scored rows once they are on disk."""
        request = _Request(self._reader.strictly(records, SOURCE), Future())
        self._waiting.put(request)
        return request.answer

    def work(self) -> None:
        """Waits a tick for a request, and answers it and those behind it."""
        requests: list[_Request] = []
        rows = 0
        with suppress(queue.Empty):
            while rows < limits.REQUEST_READINGS:
                request = self._waiting.get(block=not requests, timeout=TICK_SECONDS)
                if request.answer.set_running_or_notify_cancel():
                    requests.append(request)
                    rows += len(request.records)
        # Long-form entries are answered with the steps that they complete, which cannot be shared.
        groups = (
            [[request] for request in requests]
            if self._engine.bundle.schema.read.tag
            else [requests]
        )
        for group in filter(None, groups):
            self._answer(group)

    def _answer(self, requests: list[_Request]) -> None:
        records = [record for request in requests for record in request.records]
        try:
            rows = [row for _, row in self._engine.answer(as_cells(records, SOURCE))]
        except Exception as error:
            is_refusal = isinstance(error, ForewarnError) and not isinstance(error, StateError)
            for request in requests:
                if is_refusal and len(requests) > 1:
                    self._answer([request])  # one bad request must not cost the others
                else:
                    request.answer.set_exception(error)
            return
        start = 0
        for request in requests[:-1]:
            request.answer.set_result(rows[start : (start := start + len(request.records))])
        requests[-1].answer.set_result(rows[start:])
