"""Which data `review` gives each side. No stage has to run to show that."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

import pytest

from forewarn import ForewarnError
from forewarn.project import raw_data
from forewarn.project.review.copies import copy_revision
from forewarn.project.upgrade import upgrade_files
from tests.installed import released_project
from tests.project import Project

EXPORT = "data/raw/readings.csv"


def add(project, text=None):
    """As `dvc add data/raw` does, without its start-up time."""
    if text:
        (project / EXPORT).write_text(text)
    return raw_data.record(project.folder, raw_data.storage_of(project.folder))


def data_of(project, commit):
    copy = Path(mkdtemp(dir=project.folder.parent)) / "copy"
    copy_revision(project.folder, commit or "workspace", commit, copy)
    return (copy / EXPORT).read_text()


@pytest.fixture
def released(tmp_path):
    return released_project(tmp_path / "pröject")


@pytest.fixture
def project(released):
    """Two commits, with the data "first" and "second"."""
    upgrade_files(released.folder)
    for text in ("first", "second"):
        add(released, text)
        released.commit()
    return released


def test_a_fresh_clone_fetches_each_sides_data_with_its_own_remote(project, tmp_path):
    project.call("git", "clone", ".", "../clone")
    clone = Project(tmp_path / "clone")
    with pytest.raises(ForewarnError, match=r"data of HEAD .* no default remote"):
        data_of(clone, "HEAD")
    shutil.copytree(project / ".dvc/cache", tmp_path / "remote")
    settings = "[core]\nremote = store\n['remote \"store\"']\nurl = ../../remote\n"
    (clone / ".dvc/config.local").write_text(settings)
    assert [data_of(clone, side) for side in ("HEAD~1", None)] == ["first", "second"]
    assert not (clone / "data/raw").exists()


def test_the_workspaces_files_stand_in_only_for_the_same_data(project):
    shutil.rmtree(project / ".dvc/cache")
    assert data_of(project, "HEAD") == "second"
    with pytest.raises(ForewarnError, match="data of HEAD~1 is not in DVC's cache"):
        data_of(project, "HEAD~1")


def test_new_files_are_reviewed_but_not_those_left_over_from_another_commit(project):
    (project / EXPORT).write_text("third")
    assert [data_of(project, None) for _ in range(2)] == ["third", "third"]
    (project / EXPORT).write_text("first")
    with pytest.raises(ForewarnError, match="holds another commit's data"):
        data_of(project, None)


def test_where_the_pointer_was_hidden_the_later_of_lock_and_pointer_is_believed(released):
    first, lock = add(released), released / "dvc.lock"
    second = add(released, "only reproduced")
    released.call("git", "checkout", "data/raw.dvc")
    lock.write_text(lock.read_text().replace(first, second))
    assert data_of(released.commit(), "HEAD") == "only reproduced"
    add(released, "only added")
    assert data_of(released.commit(), "HEAD") == "only added"


@pytest.mark.parametrize("theirs", ["data/", "/data/*", "data/*\n!/data/raw.dvc"])
def test_a_users_own_ignore_lines_do_not_hide_the_data(tmp_path, theirs):
    from dvc.repo import Repo

    (tmp_path / ".gitignore").write_text(theirs + "\n")
    project = Project.init(tmp_path, "milling")
    with Repo(str(tmp_path)) as repo:
        assert any(stage.is_data_source for stage in repo.index.stages)
    assert project.call("git", "ls-files", "data").stdout == "data/raw.dvc\n"
