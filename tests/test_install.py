"""The wheel and an install from git, outside the checkout."""

import shutil

import pytest

from forewarn.project.simulate.milling import milling
from tests.project import QUICK, ROOT, Project


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_makes_a_project_that_runs(tmp_path, source):
    here, clone = Project(tmp_path), Project(tmp_path / "source")
    left_out = shutil.ignore_patterns(".venv", ".git", "cache", "tmp", ".*_cache", "__pycache__")
    shutil.copytree(ROOT, clone.folder, ignore=left_out)
    if source == "wheel":
        clone.call("python", "-m", "hatchling", "build", "--target", "wheel")
        [package] = (clone / "dist").iterdir()
    else:
        clone.call("git", "init")
        package = f"git+{clone.commit().folder.as_uri()}"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    here.call("python", "-m", "pip", "install", *offline, "--target", "site", package)
    shutil.rmtree(clone.folder)
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    where = here.call("python", "-c", "import forewarn; print(forewarn.__file__)", **installed)
    assert where.stdout.startswith(installed["PYTHONPATH"])
    milling(1_000).iloc[:, :8].to_csv(tmp_path / "a.csv", index=False)
    here.call("python", "site/bin/forewarn", "init", "new", "--data", "a.csv", **installed)
    project = Project(tmp_path / "new").set(**QUICK)
    project.call("dvc", "repro", "report" if source == "wheel" else "ingest", **installed)
    assert len(project.table) == 1_000
    assert clone.folder.as_uri() in (project / "requirements.txt").read_text()
