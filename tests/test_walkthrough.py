"""docs/walkthrough.md, block by block, with forewarn installed from its wheel."""

import os
import signal
import subprocess

import pandas as pd
import pytest

from tests.guides import blocks
from tests.installed import install
from tests.project import FEW_CANDIDATES, QUICK, environment
from tests.servers import Webhook, free_port
from tests.serving import until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs a shell and process groups")

MODEL = "models/model.forewarn"


def test_from_an_export_to_a_notification_and_a_rollback(tmp_path):
    export, init, report, share, sweep, serve, retrain, roll_back = blocks(
        "docs/walkthrough.md", "sh"
    )
    here = install(tmp_path, "wheel")
    here.call("bash", "-ec", export.replace("\n", "\n" + _FEWER_PUMPS, 1) + init)
    plant = here.at(here / "plant").set(**QUICK).set(compare=FEW_CANDIDATES)

    def run(script):
        return plant.call("bash", "-ec", script).stdout

    run(report + share)
    assert pd.read_csv(here / "plan.csv").shape[0] == 9
    assert "P101" in (here / "fleet.html").read_text("utf-8")
    assert "| threshold.min_lead |" in run(sweep)

    with Webhook() as hook:
        env = environment(PYTHONPATH=str(plant.site), FOREWARN_NOTIFY=hook.url)
        command = ["bash", "-ec", serve.replace("8000", str(free_port()))]
        with subprocess.Popen(
            command, cwd=plant.folder, env=env, start_new_session=True
        ) as service:
            try:
                until(lambda: hook.received)
            finally:
                os.killpg(service.pid, signal.SIGKILL)
    assert "P10" in hook.received[0]["title"] + hook.received[0]["message"]

    assert "The data in `data/raw` changed" in run(retrain)
    assert (plant / MODEL).read_bytes() != (here / "v1.forewarn").read_bytes()
    run(roll_back)
    assert (plant / MODEL).read_bytes() == (here / "v1.forewarn").read_bytes()
    assert (plant / "data/raw/readings.csv").read_bytes() == (here / "readings.csv").read_bytes()


_FEWER_PUMPS = """for file in demo/data/raw/*.csv; do
    grep -v '^P1[1-3]' "$file" > kept.csv && mv kept.csv "$file"
done
"""
