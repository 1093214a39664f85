"""An install from git, outside the checkout. test_dvc.py runs on the wheel."""

from forewarn.project.simulate.milling import milling
from tests.installed import install


def test_an_install_from_git_makes_a_project_that_runs_and_pins_it(tmp_path):
    here = install(tmp_path, "git")
    milling(1_000).iloc[:, :8].to_csv(tmp_path / "a.csv", index=False)
    here.call("python", "site/bin/forewarn", "init", "new", "--data", "a.csv")
    project = here.at(tmp_path / "new")
    assert project.repro("ingest") == ["ingest"]
    assert len(project.table) == 1_000
    assert f"git+{(tmp_path / 'source').as_uri()}@" in (project / "requirements.txt").read_text()
