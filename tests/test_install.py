"""An install from git, and `make run`. test_dvc.py runs on the wheel."""

import shutil

import pytest

from forewarn.project.simulate.milling import milling
from tests.installed import install
from tests.project import ROOT, Project


def test_an_install_from_git_makes_a_project_that_runs_and_pins_it(tmp_path):
    here = install(tmp_path, "git")
    milling(1_000).iloc[:, :8].to_csv(tmp_path / "a.csv", index=False)
    here.call("python", "site/bin/forewarn", "init", "new", "--data", "a.csv")
    project = here.at(tmp_path / "new")
    assert project.repro("ingest") == ["ingest"]
    assert len(project.table) == 1_000
    assert f"git+{(tmp_path / 'source').as_uri()}@" in (project / "requirements.txt").read_text()


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize(
    ("changed", "left"), [("dvc.lock", []), ("dvc.lock test.json", ["dvc.lock", "test.json"])]
)
def test_make_run_leaves_git_clean_unless_a_figure_moved(tmp_path, changed, left):
    """A script stands in for a `dvc repro` on another CPU."""
    shutil.copy(ROOT / "Makefile", tmp_path)
    for name in (".venv/bin/dvc", "data/headline.txt", "dvc.lock", "test.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\necho other | tee {changed}\n")
    (tmp_path / ".venv/bin/dvc").chmod(0o755)
    checkout = Project(tmp_path)
    checkout.call("git", "init")
    checkout.commit().call("make", "--old-file=.venv/installed", "run")
    assert checkout.call("git", "diff", "--name-only").stdout.split() == left
