"""`forewarn serve`: the engine behind the fleet page and its API."""

import os
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import uvicorn

from forewarn.core.errors import ForewarnError
from forewarn.service.display import Display
from forewarn.service.engine import Engine
from forewarn.service.following import Follower
from forewarn.service.opening import Deployment, running_engine
from forewarn.service.tables import TableFiles
from forewarn.service.web.app import create_app
from forewarn.service.web.guard import token_for
from forewarn.service.web.posted import PostedReadings
from forewarn.sources.live.opening import SourceOptions, open_source
from forewarn.sources.live.source import TICK_SECONDS, Source

_MOST_CONNECTIONS = 2_000
# Longer than clients keep an idle connection, so that none is closed just as it is used again.
_IDLE_SECONDS = 75
_GRACE_SECONDS = 5


def serve(
    deployment: Deployment,
    options: SourceOptions | None,
    host: str,
    port: int,
    tables: TableFiles | None = None,
    silence: float | None = None,
) -> None:
    """Runs until it is stopped, or until its state can no longer be written."""
    token, bundle, say = token_for(host), deployment.bundle, Display().say
    source = open_source(options, bundle.schema, bundle.run_in) if options else None
    with _listening(host, port) as listener:
        url = _url(host, listener.getsockname()[1])
        settings = replace(deployment.settings, link=deployment.settings.link or url)
        with running_engine(replace(deployment, settings=settings), options, say) as engine:
            follower, posted = Follower(engine, source, tables, silence), PostedReadings(engine)
            server = uvicorn.Server(
                uvicorn.Config(
                    create_app(engine, follower, posted, token),
                    lifespan="off",
                    ws="none",
                    log_level="error",
                    server_header=False,
                    limit_concurrency=_MOST_CONNECTIONS,
                    timeout_keep_alive=_IDLE_SECONDS,
                    timeout_graceful_shutdown=_GRACE_SECONDS,
                )
            )
            print(f"The fleet page is at {url}", flush=True)
            _run(server, listener, engine, _steps(engine, follower, source, posted))


def _listening(host: str, port: int) -> socket.socket:
    """Bound before the state is opened, so that a port in use stops nothing else."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_MOST_CONNECTIONS)
    except OSError as error:
        raise ForewarnError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. "
            "Give another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"


def _steps(
    engine: Engine, follower: Follower, source: Source | None, posted: PostedReadings
) -> list[Callable[[], None]]:
    """What the threads repeat. Time is kept apart, so that a source that hangs is noticed."""
    deliveries = follower.deliveries(is_patient=True)

    def follow() -> None:
        if source and (delivery := next(deliveries, None)):
            engine.take(delivery, source)
        else:
            time.sleep(TICK_SECONDS)

    def keep_time() -> None:
        time.sleep(TICK_SECONDS)
        follower.tick()

    return [posted.work, follow, keep_time]


def _run(
    server: uvicorn.Server, listener: socket.socket, engine: Engine, steps: list[Callable[[], None]]
) -> None:
    """Repeats each step in a thread. An error in any ends the service, which would be blind."""
    stopped, errors = threading.Event(), []

    def repeat(step: Callable[[], None]) -> None:
        try:
            while not (stopped.is_set() or engine.failure):
                step()
        except Exception as error:
            errors.append(error)
        server.should_exit = True

    threads = [threading.Thread(target=repeat, args=[step], daemon=True) for step in steps]
    for thread in threads:
        thread.start()
    try:
        server.run([listener])
    finally:
        stopped.set()
        for thread in threads:
            thread.join(_GRACE_SECONDS)
    if error := engine.failure or next(iter(errors), None):
        raise error
