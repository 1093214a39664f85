"""The pipeline on a local Dask cluster whose processes each get less memory than the table."""

import subprocess
from contextlib import ExitStack, contextmanager
from threading import Timer

import pandas as pd
from distributed import Client

from benchmarks.inputs import write_fleet_folder
from benchmarks.measure import show, stage_costs
from forewarn.core.parallel import SCHEDULER
from tests.project import STAGES, Project, environment
from tests.servers import free_port

MACHINES = 3_000  # 12 million rows, or 2.2 GB as a table
WORKER_MEMORY = "1.8GB"
KILL_AFTER_SECONDS = 60
# As docs/scale.md advises.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


@contextmanager
def cluster(folder, workers):
    """Yields the environment that names it, and its client."""
    address = f"tcp://127.0.0.1:{free_port()}"
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1"]
    commands = [["scheduler", "--host", address]]
    commands += [[*worker, "--memory-limit", WORKER_MEMORY]] * workers
    with ExitStack() as stack:
        for command in commands:
            process = subprocess.Popen(
                ["dask", *command, *quiet],
                cwd=folder,
                env=environment(**ALLOCATOR),
                stderr=subprocess.DEVNULL,
            )
            stack.callback(process.wait)
            stack.callback(process.terminate)
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(workers, timeout=60)
        yield {SCHEDULER: address}, client


def measured(project, **env):
    for parsed in project.folder.glob("data/parsed/*"):
        parsed.unlink()
    costs = pd.DataFrame(stage_costs(project, STAGES, **env), ["seconds", "MB"]).T
    metrics = {path.name: path.read_text() for path in project.folder.glob("metrics/*")}
    return {"seconds": costs["seconds"].sum(), "driver's MB": costs["MB"].max()}, metrics


def main(scratch):
    options = write_fleet_folder(scratch / "export", MACHINES)
    Project(scratch).call("forewarn", "init", "project", *options)
    project = Project(scratch / "project")
    local, expected = measured(project)
    found = {"no cluster": local}
    for name, workers in {"one worker": 1, "two workers": 2, "two, one killed": 2}.items():
        with cluster(scratch, workers) as (env, client):
            if "killed" in name:
                victim = list(client.scheduler_info()["workers"])[:1]
                Timer(KILL_AFTER_SECONDS, client.restart_workers, [victim]).start()
            figures, metrics = measured(project, **env)
        found[name] = figures | {"equal metrics": metrics == expected}
    show(f"{MACHINES * 4_000:,} rows; each worker may use {WORKER_MEMORY}", pd.DataFrame(found).T)
