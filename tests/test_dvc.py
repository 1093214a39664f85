"""Users' projects under the real DVC, with forewarn installed from the wheel."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pandas as pd
import pytest

from forewarn.core.files import write_csv
from forewarn.project.simulate.milling import milling
from tests.guides import follow
from tests.installed import install, released_project
from tests.project import QUICK, STAGES, environment

pytestmark = pytest.mark.xdist_group("dvc")

MODEL = "models/model.forewarn"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), "wheel")


def shared(project):
    """Runs it, and pushes it as v1 to a folder beside it."""
    project.call("dvc", "remote", "add", "--default", "store", project.folder.parent / "remote")
    assert sorted(project.repro()) == sorted(STAGES)
    project.tag("v1").call("dvc", "push")
    return project


@pytest.fixture(scope="module")
def made_by_init(wheel):
    wheel.call("python", "site/bin/forewarn", "init", "new/project", "--example", "milling")
    project = wheel.at(wheel / "new/project").set(**QUICK)
    write_csv(project / "data/raw/milling.csv", milling(3_000))
    return shared(project)


@pytest.fixture(scope="module")
def upgraded(wheel):
    project = wheel.at(released_project(wheel / "old/project").folder)
    project.call("git", "tag", "released")
    assert "DVC now versions data/raw" in project.call("forewarn", "upgrade").stdout
    return shared(project)


@pytest.fixture
def copy(tmp_path):
    return lambda project: project.at(shutil.copytree(project.folder, tmp_path / "copy"))


@pytest.fixture
def project(made_by_init, copy):
    return copy(made_by_init)


@pytest.fixture(params=["made_by_init", "upgraded"])
def either(request, copy):
    return copy(request.getfixturevalue(request.param))


def test_a_colleague_pulls_the_data_and_has_nothing_to_run(either, tmp_path):
    clone = either.clone(tmp_path / "clone")
    clone.call("dvc", "pull")
    assert clone.outputs() == either.outputs()
    assert clone.repro() == []
    assert clone.call("git", "status", "--porcelain").stdout == ""


def test_new_data_is_reviewed_in_a_fresh_clone_and_rolled_back_with_its_model(either, tmp_path):
    [export] = (either / "data/raw").iterdir()
    first = export.read_bytes(), (either / MODEL).read_bytes()
    table = pd.read_csv(export)
    mixed_up = ["Torque [Nm]", "Rotational speed [rpm]", "Tool wear [min]"]
    write_csv(export, table.assign(**{name: table[name].to_numpy()[::-1] for name in mixed_up}))
    either.repro("bundle")
    either.tag("v2")
    assert (either / MODEL).read_bytes() != first[1]

    clone, review = either.clone(tmp_path / "clone"), ["forewarn", "review", "--fail-on-worse"]
    done = clone.call(*review, "v2", "v1", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "The data of v2 is neither in DVC's cache nor on its remote" in done.stderr
    either.call("dvc", "push")
    done = clone.call(*review, "v1", "v2", check=False)
    assert done.returncode == 1
    assert "**Worse:** average precision" in done.stdout
    assert "The data in `data/raw` changed" in done.stdout
    assert clone.call("git", "status", "--porcelain").stdout == ""

    either.call("git", "checkout", "v1")
    either.call("dvc", "checkout")
    assert (export.read_bytes(), (either / MODEL).read_bytes()) == first


def test_the_guide_from_a_sweep_to_a_review(project):
    said = follow(project, "docs/review.md")
    assert said.count("Success") == 2
    assert re.search(r"wary\b.*\b0\.9\b", said)
    assert re.search(r"\| threshold.min_recall \| \S+ \| 0.9 \|", said)
    assert "| average precision |" in said
    assert "The data is the same" in said
    assert project.metrics("cv")["recall"] >= 0.9


def test_an_upgraded_project_runs_queued_experiments_and_reviews_its_past(upgraded, copy):
    project = copy(upgraded)
    sweep = ["--queue", "--name", "dear", "-S", "threshold.cost_missed=9000"]
    project.call("dvc", "exp", "run", "threshold", *sweep)
    project.call("dvc", "exp", "run", "--run-all")
    said = project.call("forewarn", "review", "released", "dear").stdout
    assert "| threshold.cost_missed | 8000.0 | 9000.0 |" in said
    assert "The data is the same" in said
    assert "released was made with another forewarn" in said


def test_two_runs_give_the_same_bytes(made_by_init, finished):
    ours, others = made_by_init.outputs(), finished("milling").outputs()
    assert len(ours) > 40
    assert [name for name in ours if ours[name] != others[name]] == []


def test_a_new_recall_floor_fits_nothing_and_diffs_in_review(project):
    project.set(threshold={"rule": "recall", "min_recall": 0.97})
    assert project.repro("evaluate") == ["threshold", "evaluate"]
    changed = json.loads(project.call("dvc", "metrics", "diff", "--json").stdout)
    assert changed["metrics/test.json"]["false_alarms"]["diff"] > 0
    plots = json.loads(project.call("dvc", "plots", "diff", "--json").stdout)["data"]
    assert set(plots["plots/cost.csv"][0]["revisions"]) == {"HEAD", "workspace"}


def test_an_edit_to_the_library_is_noticed_and_reruns_a_stage(project, tmp_path):
    site = shutil.copytree(project.site, tmp_path / "site")
    with (site / "forewarn/core/files.py").open("a") as module:
        module.write("# edited\n")
    project = type(project)(project.folder, site)
    done = project.call("python", "-m", "stages.ingest", check=False)
    assert "Run `forewarn upgrade`" in done.stderr
    project.call("forewarn", "upgrade")
    assert project.repro("ingest") == ["ingest"]


def test_a_wrong_param_fails_with_one_line(project):
    done = project.set(threshold={"min_recal": 0.9}).call("dvc", "repro", check=False)
    assert done.returncode
    assert "Did you mean 'threshold.min_recall'" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="it needs process groups")
def test_after_a_kill_the_next_run_gives_the_undisturbed_results(project):
    before = project.outputs()
    command = ["dvc", "repro", "--force", "--single-item", "tune"]
    with subprocess.Popen(
        command, cwd=project.folder, env=environment(PYTHONPATH=str(project.site)),
        stdout=subprocess.PIPE, text=True, start_new_session=True,
    ) as run:  # fmt: skip
        assert any("stages.tune" in line for line in run.stdout)
        time.sleep(0.3)
        os.killpg(run.pid, signal.SIGKILL)
    assert project.outputs() != before
    project.repro()
    assert project.outputs() == before
