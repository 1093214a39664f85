"""The JSON API and the page. The docstrings below become the OpenAPI description."""

import asyncio
import json
import time
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, FiniteFloat

import forewarn
from forewarn.core import limits
from forewarn.core.clock import DAY
from forewarn.core.errors import ForewarnError
from forewarn.dataset.failure_log import times_in
from forewarn.service import views
from forewarn.service.engine import Engine, NotFoundError
from forewarn.service.episodes import Episode, Verdict
from forewarn.service.feedback import feedback_csv
from forewarn.service.following import Follower
from forewarn.service.page.document import live_page
from forewarn.service.page.history import POINTS
from forewarn.service.state.database import StateError
from forewarn.service.web.guard import Guard
from forewarn.service.web.metrics import Metrics
from forewarn.service.web.posted import SOURCE, PostedReadings
from forewarn.sources.live.records import as_cells, needed_columns, records_in

_LONGEST_SHELF_DAYS = 366
_LONGEST_TEXT = 2_000
_MOST_POINTS = 20_000


class Json(Response):
    """Skips FastAPI's own encoding, which takes longer than scoring does."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=str, separators=(",", ":")).encode()


class Remark(BaseModel):
    """What any action may come with."""

    model_config = ConfigDict(extra="forbid", str_max_length=_LONGEST_TEXT)
    note: str | None = None


class Shelving(Remark):
    """Until when: ISO 8601 with an offset, or Unix seconds."""

    until: AwareDatetime


class Closing(Remark):
    """Whether the alarm was borne out."""

    verdict: Verdict


class RepairEntry(Remark):
    """`time` is a number as in the API's answers, or text as in the readings."""

    machine: str
    time: FiniteFloat | str | None = Field(None, description="Default: after its last reading.")
    failed: bool = Field(False, description="It broke down; otherwise the work was planned.")


def create_app(
    engine: Engine, follower: Follower, posted: PostedReadings, token: str | None
) -> FastAPI:
    """The application. Someone must keep calling `posted.work`."""
    # The usual documentation pages load their scripts from the internet.
    app = FastAPI(title="forewarn", version=forewarn.__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(ForewarnError, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)
    metrics = Metrics(engine, follower)
    for routes in (_readings(engine, posted, metrics), _views(engine, follower), _actions(engine)):
        app.include_router(routes, prefix="/api")

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return HTMLResponse(live_page())

    @app.get("/healthz")
    async def health() -> Response:
        """200 while the engine works. It also tells of a source that is down."""
        is_up = all(source["up"] for source in follower.status())
        state = "failed" if engine.failure else "ok" if is_up else "source down"
        return Json({"status": state}, 503 if engine.failure else 200)

    @app.get("/metrics", response_class=Response)
    def prometheus() -> Response:
        """Metrics for Prometheus."""
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    return app


def _refused(_request: Request, error: Exception) -> Response:
    code = (
        404 if isinstance(error, NotFoundError) else 503 if isinstance(error, StateError) else 422
    )
    return Json({"detail": str(error)}, code)


def _malformed(_request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    problem = error.errors()[0]
    return Json({"detail": f"{problem['loc'][-1]}: {problem['msg']}."}, 422)


def _readings(engine: Engine, posted: PostedReadings, metrics: Metrics) -> APIRouter:
    router = APIRouter()
    columns = needed_columns(engine.bundle.schema)[0]
    cell = {"type": ["number", "string", "boolean", "null"]}
    reading = {"type": "object", "properties": dict.fromkeys(columns, cell)}
    schema = {"type": "array", "maxItems": limits.REQUEST_READINGS, "items": reading}
    body = {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}

    @router.post("/readings", response_model=list[dict[str, Any]], openapi_extra=body)
    async def readings(request: Request) -> Response:
        """Scores a list of readings, in its order. The answer comes once they are on disk."""
        records = records_in(await request.body(), SOURCE)
        if len(records) > limits.REQUEST_READINGS:
            most = f"{limits.REQUEST_READINGS:,}"
            raise HTTPException(413, f"A request may have {most} readings. Send them in parts.")
        with metrics.request_seconds.time():
            return Json(await asyncio.wrap_future(posted.submit(records)))

    return router


def _views(engine: Engine, follower: Follower) -> APIRouter:
    router = APIRouter()

    @router.get("/status", response_model=dict[str, Any])
    def status() -> Response:
        """The model, the source, the outbox and the latest messages."""
        return Json(views.status(engine, follower.status(), follower.is_catching_up()))

    @router.get("/machines", response_model=list[dict[str, Any]])
    def machines() -> Response:
        """Every machine's status, reason, latest scores and open alarms, the most urgent first."""
        return Json(views.fleet(engine))

    @router.get("/history", response_model=dict[str, Any])
    def history(
        machine: str,
        start: FiniteFloat | None = None,
        end: FiniteFloat | None = None,
        points: Annotated[int, Query(ge=8, le=_MOST_POINTS)] = POINTS,
    ) -> Response:
        """One machine's scores and readings over time, with its repairs, gaps and alarms."""
        return Json(views.history(engine, machine, start, end, points))

    @router.get("/alarms", response_model=list[dict[str, Any]])
    def alarms(
        state: Literal["open", "closed", "all"] = "open", machine: str | None = None
    ) -> Response:
        """Alarms as episodes: open ones with the gravest first, then closed ones."""
        return Json(views.alarms(engine, state, machine))

    @router.get("/feedback.csv", response_class=Response)
    def feedback() -> Response:
        """The repairs and verdicts that were entered, as a log to train on."""
        text, _ = feedback_csv(engine.database, engine.bundle)
        headers = {"Content-Disposition": 'attachment; filename="feedback.csv"'}
        return Response(text, media_type="text/csv", headers=headers)

    return router


def _actions(engine: Engine) -> APIRouter:
    router = APIRouter()

    def handled(identity: str, action: Callable[[Episode], None], remark: Remark | None) -> Any:
        return engine.handle(identity, action, remark.note if remark else None).public()

    @router.post("/alarms/{identity}/acknowledge")
    def acknowledge(identity: str, remark: Remark | None = None) -> dict[str, Any]:
        """Someone has seen it. It stays open."""
        return handled(identity, Episode.acknowledge, remark)

    @router.post("/alarms/{identity}/shelve")
    def shelve(identity: str, shelving: Shelving) -> dict[str, Any]:
        """Sets it aside until a time, or until it turns into an alarm of high priority."""
        until_at = shelving.until.timestamp()
        if not 0 < until_at - time.time() <= _LONGEST_SHELF_DAYS * DAY:
            raise ForewarnError("Shelve it until a time within the coming year.")
        return handled(identity, lambda episode: episode.shelve(until_at), shelving)

    @router.post("/alarms/{identity}/unshelve")
    def unshelve(identity: str, remark: Remark | None = None) -> dict[str, Any]:
        """Makes it new again."""
        return handled(identity, Episode.unshelve, remark)

    @router.post("/alarms/{identity}/close")
    def close(identity: str, closing: Closing) -> dict[str, Any]:
        """Closes it as real or false. It does not open again while the same cause stands."""
        return handled(identity, lambda episode: episode.close(closing.verdict), closing)

    @router.post("/repairs")
    def repair(entry: RepairEntry) -> dict[str, Any]:
        """The machine is as new from then on, and its alarm is closed."""
        when = _time(entry.time, engine)
        return engine.enter_repair(entry.machine, when, entry.failed, entry.note)._asdict()

    @router.delete("/repairs", status_code=204)
    def withdraw_repair(machine: str, time: FiniteFloat) -> None:
        """Undoes a repair that was entered by mistake."""
        engine.withdraw_repair(machine, time)

    return router


def _time(given: float | str | None, engine: Engine) -> float | None:
    schema = engine.bundle.schema
    if isinstance(given, str):
        given = float(times_in(as_cells([{"time": given}], SOURCE), "time", schema)[0])
    latest = time.time() + _LONGEST_SHELF_DAYS * DAY if schema.clock.kind == "dates" else 1e18
    if given is not None and not 0 <= given <= max(latest, views.newest_time(engine) or 0):
        raise ForewarnError("That is no time for a repair. Write it as the readings' times are.")
    return given
