"""Each stage killed, or out of disk, while it writes."""

import errno
import multiprocessing
import os
import signal
from pathlib import Path

import pytest

from tests.project import STAGES

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs signals and file size limits")


def killed_while_writing(project, stage):
    def halfway(partial, _):
        os.truncate(partial, partial.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)

    Path.replace = halfway
    project.run(stage)


def on_a_full_disk(project, stage):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
    try:
        project.run(stage)
    except SystemExit as ended:
        named = str(ended).startswith("error: ") and os.strerror(errno.EFBIG) in str(ended)
        os._exit(errno.EFBIG if named else 1)


@pytest.mark.parametrize(
    ("fault", "status"), [(killed_while_writing, -9), (on_a_full_disk, errno.EFBIG)]
)
@pytest.mark.parametrize(("example", "stages"), [("milling", STAGES), ("column", ["forecast"])])
def test_no_partial_output_passes_for_a_whole_one(copy_of, fault, status, example, stages):
    project, processes = copy_of(example), multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["tests.test_faults", "forewarn.analyses.risk.backtest", "stages.report"]
    )
    before, raw = project.outputs(), (project / f"data/raw/{example}.csv").read_bytes()
    for stage in stages:
        (process := processes.Process(target=fault, args=(project, stage))).start()
        process.join()
        assert process.exitcode == status, stage
    after = project.outputs()
    assert [name for name in before if after[name] != before[name]] == []
    assert (project / f"data/raw/{example}.csv").read_bytes() == raw
