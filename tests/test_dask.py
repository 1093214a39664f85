"""A real scheduler and two worker processes on loopback."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client

from forewarn.core import limits, parallel
from forewarn.core.files import write_csv
from forewarn.core.parallel import SCHEDULER
from forewarn.project.simulate.fleet import fleet
from tests.project import environment

pytestmark = pytest.mark.xdist_group("dask")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    address, quiet = free_address(), ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        processes = []
        for command in (["scheduler", "--host", address], worker, worker):
            processes.append(
                process := subprocess.Popen(
                    ["dask", *command, *quiet],
                    cwd=tmp_path,
                    env=environment(),
                    stderr=subprocess.DEVNULL,
                )
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield client, *processes[:2]


def tasks_run(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def test_results_equal_the_local_ones_although_a_worker_is_lost(cluster, copy_of, tmp_path):
    (client, _, worker), project = cluster, copy_of("fleet")
    before, remote = project.outputs(), {SCHEDULER: client.scheduler.address}
    fleet()[0].to_parquet(tmp_path / "parts", partition_cols=["Pump"])
    score = ["forewarn", "score", tmp_path / "parts", "--out"]
    project.call(*score, tmp_path / "here.parquet")
    stages = [["python", "-m", f"stages.{name}"] for name in ("features", "tune", "cluster")]
    for command in [*stages, [*score, tmp_path / "there.parquet"]]:
        done = tasks_run(client)
        project.call(*command, **remote)
        assert tasks_run(client) > done, command
    here, there = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("here", "there"))
    pd.testing.assert_frame_equal(here, there)

    done, command = tasks_run(client), ["python", "-m", "stages.compare"]
    with subprocess.Popen(command, cwd=project.folder, env=environment(**remote)) as search:
        while search.poll() is None and not (
            tasks_run(client) > done + 20 and all(client.has_what().values())
        ):
            time.sleep(0.01)
        assert search.poll() is None
        worker.kill()
    assert search.returncode == 0
    after = project.outputs()
    assert [name for name in before if after[name] != before[name]] == []


def test_workers_parse_check_and_write_their_own_partitions(cluster, project_of, monkeypatch):
    (client, *_), (readings, log) = cluster, fleet(6, 2_400)
    project = project_of(readings, failures=log, horizon="48h")
    for month, rows in readings.groupby(readings["Time"].dt.month):
        write_csv(project / f"data/raw/exports/{month}.csv", rows)
    monkeypatch.setattr(limits, "PARTITION_CELLS", 40_000)
    monkeypatch.setattr(limits, "OUTLINED_ROWS", 5_000)
    stages = ["ingest", "quality", "split"]
    project.set(data={"path": "data/raw/exports"}).run(*stages)
    table, before = project.table, project.outputs()
    shutil.rmtree(project / "data/parsed")
    monkeypatch.setenv(SCHEDULER, client.scheduler.address)
    monkeypatch.setattr(parallel, "_client", lambda _: client)
    for name in stages:
        done = tasks_run(client)
        with client.as_current():
            project.run(name)
        assert tasks_run(client) > done + 5, name
    pd.testing.assert_frame_equal(project.table, table)
    assert project.outputs() == before


def test_an_unreachable_scheduler_is_a_clear_error(copy_of):
    nowhere = {SCHEDULER: free_address()}
    done = copy_of("milling").call("python", "-m", "stages.features", check=False, **nowhere)
    assert done.returncode == 1
    assert done.stderr.startswith("error: No Dask scheduler answers at tcp://127.0.0.1")


def test_a_lost_scheduler_is_a_clear_error(cluster):
    client, scheduler, _ = cluster
    script = (
        "import time; from forewarn.core import errors, parallel\n"
        "with errors.friendly_exit():\n"
        "    for _ in parallel.each(lambda _, s: time.sleep(s), [0, 60], None, ''):\n"
        "        print(flush=True)"
    )
    with subprocess.Popen(
        ["python", "-c", script], env=environment(**{SCHEDULER: client.scheduler.address}),
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
    ) as run:  # fmt: skip
        run.stdout.readline()
        client.close()
        scheduler.kill()
        said = run.communicate(timeout=50)[1]
    assert run.returncode == 1
    assert re.fullmatch(r"error: The Dask scheduler at \S+ was lost.*\n", said), said
