"""The one parallel layer: this machine's cores, or a Dask cluster named in the environment."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from forewarn.core.errors import ForewarnError
from forewarn.core.progress import tracked

Result = TypeVar("Result")

SCHEDULER = "DASK_SCHEDULER_ADDRESS"
CONNECT_SECONDS = 5
NEW_WORKER_SECONDS = 60  # how long to wait when the last worker is lost


def on_cluster() -> bool:
    """Whether the environment names a Dask scheduler."""
    return bool(os.environ.get(SCHEDULER))


def cores() -> int:
    """How many cores this process may use."""
    from joblib import cpu_count  # knows about container quotas and CPU affinity

    return cpu_count()


def each(
    function: Callable[..., Result], tasks: Sequence[Any], shared: Any, doing: str
) -> Iterator[Result]:
    """`function(shared, task)` for each task, in order. Each task gets one thread.

    `shared` travels to each worker once. Tasks must not depend on where or how often they run.
    """
    run = _on_cluster if on_cluster() else on_threads
    return tracked(run(function, tasks, shared), len(tasks), doing)


def on_threads(
    function: Callable[..., Result], tasks: Sequence[Any], shared: Any
) -> Iterator[Result]:
    """As `each`, but always on this machine, so that tasks may write into shared arrays.

    A lone task keeps the cores for tasks of its own; within another task, there are none to spare.
    """
    if len(tasks) < 2 or threading.current_thread() is not threading.main_thread():
        yield from (function(shared, task) for task in tasks)
        return
    # Threads, because the heavy loops release the GIL and a new process would import for seconds.
    with threadpool_limits(1):
        pool = ThreadPoolExecutor(cores(), initializer=threadpool_limits, initargs=(1,))
        try:
            yield from pool.map(lambda task: function(shared, task), tasks)
        finally:
            pool.shutdown(cancel_futures=True)


def prefetched(items: Iterator[Result]) -> Iterator[Result]:
    """The same items, each made on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, islice(items, 1))
        while ready := coming.result():
            coming = pool.submit(list, islice(items, 1))
            yield ready[0]


def _on_cluster(
    function: Callable[..., Result], tasks: Sequence[Any], shared: Any
) -> Iterator[Result]:
    client = _client(os.environ[SCHEDULER])
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        # Submitted, not scattered: the scheduler can rebuild it when its worker is lost.
        held = client.submit(_Sealed(shared).open, pure=False)
        futures = [
            client.submit(_one_thread, function, held, _Sealed(task), pure=False) for task in tasks
        ]
        while futures:
            if _finished(client, futures[0]):
                yield futures.pop(0).result()
    except KilledWorker as error:
        raise ForewarnError(
            "A task took down several Dask workers, most likely for lack of memory. "
            "Give each worker more, or fewer threads."
        ) from error
    except Exception as error:
        # Dask has many words for a lost scheduler, by the moment at which it notices.
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ForewarnError(
            f"The Dask scheduler at {os.environ[SCHEDULER]} was lost. Start it again, or unset "
            f"{SCHEDULER} to run here. Then repeat the command: finished stages are kept."
        ) from error


class _Sealed:
    """Keeps Dask from searching lists, tuples and dataclasses for tasks of its own."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def open(self) -> Any:
        return self.content


def _one_thread(function: Callable[..., Result], shared: Any, task: _Sealed) -> Result:
    threadpool_limits(1)
    return function(shared, task.open())


def _finished(client: Any, future: Any) -> bool:
    from distributed import wait

    try:
        wait(future, timeout=CONNECT_SECONDS)
    except TimeoutError:
        _require_workers(client, NEW_WORKER_SECONDS)
    return bool(future.done())


def _require_workers(client: Any, seconds: int) -> None:
    try:
        client.wait_for_workers(1, timeout=seconds)
    except OSError as error:
        raise ForewarnError(
            f"The Dask scheduler at {os.environ[SCHEDULER]} has no workers. Start one with "
            f"`dask worker`, or unset {SCHEDULER} to run here."
        ) from error


@cache
def _client(address: str) -> Any:
    try:
        import dask
        from distributed import Client
    except ImportError as error:
        raise ForewarnError(
            f"{SCHEDULER} is set, but Dask is not installed. Install forewarn's `dask` extra, "
            "or unset the variable."
        ) from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we give one line instead
    dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=True)
    except (OSError, ValueError) as error:
        raise ForewarnError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, "
            f"or unset {SCHEDULER} to run here."
        ) from error
    _require_workers(client, CONNECT_SECONDS)
    return client
