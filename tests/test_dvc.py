"""A copy of the checkout under the real DVC."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from forewarn.core.files import write_csv
from forewarn.project.simulate.milling import milling
from tests.guides import follow
from tests.project import QUICK, ROOT, STAGES, Project, environment

pytestmark = pytest.mark.xdist_group("dvc")

COPIED = ["forewarn", "stages", "dvc.yaml", "params.yaml", ".dvc/config", ".dvc/.gitignore"]


def rerun(project, *stages):
    return re.findall(r"Running stage '(\w+)'", project.call("dvc", "repro", *stages).stdout)


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("checkout"))
    (project / ".dvc").mkdir()
    for name in [*COPIED, ".gitignore", ".dvcignore"]:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, project / name)
    write_csv(project / "data/raw/milling.csv", milling(3_000))
    project.set(**QUICK).call("git", "init", "--initial-branch=main")
    assert sorted(rerun(project)) == sorted(STAGES)
    return project.commit()


@pytest.fixture
def checkout(reproduced, tmp_path):
    return Project(shutil.copytree(reproduced.folder, tmp_path / "copy"))


def test_a_second_run_runs_nothing(checkout):
    assert rerun(checkout) == []


def test_two_runs_give_the_same_bytes(reproduced, finished):
    ours, others = reproduced.outputs(), finished("milling").outputs()
    assert len(ours) > 60
    assert [name for name in ours if ours[name] != others[name]] == []


def test_a_new_recall_floor_fits_nothing_and_diffs_in_review(checkout):
    checkout.set(threshold={"min_recall": 0.97})
    assert rerun(checkout, "evaluate") == ["threshold", "evaluate"]
    changed = json.loads(checkout.call("dvc", "metrics", "diff", "--json").stdout)
    assert changed["metrics/test.json"]["false_alarms"]["diff"] > 0
    plots = json.loads(checkout.call("dvc", "plots", "diff", "--json").stdout)["data"]
    assert set(plots["plots/cost.csv"][0]["revisions"]) == {"HEAD", "workspace"}


def test_an_edit_to_the_library_reruns_a_stage(checkout):
    with (checkout / "forewarn/analyses/health/picture.py").open("a") as module:
        module.write("# edited\n")
    assert rerun(checkout, "ingest") == ["ingest"]


def test_a_wrong_param_fails_with_one_line(checkout):
    done = checkout.set(threshold={"min_recal": 0.9}).call("dvc", "repro", check=False)
    assert done.returncode
    assert "Did you mean 'threshold.min_recall'" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="it needs process groups")
def test_after_a_kill_the_next_run_gives_the_undisturbed_results(checkout):
    before = checkout.outputs()
    command = ["dvc", "repro", "--force", "--single-item", "tune"]
    with subprocess.Popen(
        command, cwd=checkout.folder, env=environment(), stdout=subprocess.PIPE, text=True,
        start_new_session=True,
    ) as run:  # fmt: skip
        assert any("stages.tune" in line for line in run.stdout)
        time.sleep(1)
        os.killpg(run.pid, signal.SIGKILL)
    assert checkout.outputs() != before
    checkout.call("dvc", "repro")
    assert checkout.outputs() == before


def test_the_guide_from_a_sweep_to_a_review(checkout):
    said = follow(checkout, "docs/review.md")
    assert said.count("Success") == 2
    assert re.search(r"wary\b.*\b0\.9\b", said)
    assert "| threshold.min_recall | 0.8 | 0.9 |" in said
    assert "| average precision |" in said
    assert checkout.metrics("cv")["recall"] >= 0.9
