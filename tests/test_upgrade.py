import json
import re

import pytest

from forewarn.project import template
from forewarn.project.migrations import params as migration
from forewarn.project.migrations.params import dotted
from forewarn.project.params_file import load_params, parse_params, read_yaml
from forewarn.project.upgrade import upgrade_files
from forewarn.project.upgrade_params import upgraded_params
from tests.installed import released_project
from tests.project import Project

OWN_STAGE = "stages:\n  mine:\n    cmd: echo mine\n"


def test_an_upgrade_keeps_the_users_params_data_and_stages(tmp_path):
    project = Project.init(tmp_path, "milling")
    fresh, data = template.pipeline_files(), (project / "data/raw/milling.csv").read_bytes()

    def edit(name, change):
        (project / name).write_text(change((project / name).read_text("utf-8")), "utf-8")

    older = dict.fromkeys(["stages/split.py", "stages/tune.py"], template.digest_of("# old\n"))
    edit("stages/forewarn.version", lambda _: "0.0.1+older\n")
    edit("stages/shipped.json", lambda text: json.dumps(json.loads(text) | older))
    edit("stages/split.py", lambda _: "# old\n")
    edit("stages/tune.py", lambda _: "# old, with my edit\n")
    edit("stages/report.py", lambda text: text + "# my edit\n")
    edit("dvc.yaml", lambda text: text.replace("stages:\n", OWN_STAGE, 1))
    edit(
        "params.yaml",
        lambda text: re.sub(r"min_recall: \S+", "min_recall: 0.7 # ours", text, count=1),
    )
    edit("params.yaml", lambda text: text.replace("  nested: false", "  {}"))
    with pytest.raises(SystemExit, match="Run `forewarn upgrade`"):
        project.run("ingest")

    said = project.call("forewarn", "upgrade").stdout
    assert (project / "stages/split.py").read_text() == fresh["stages/split.py"]
    assert "tune.py.before-upgrade" in said
    assert "my edit" in (project / "stages/tune.py.before-upgrade").read_text()
    assert "my edit" in (project / "stages/report.py").read_text()
    assert "mine" in read_yaml(project / "dvc.yaml")["stages"]
    assert re.search("min_recall: 0.7 +# ours\n", (project / "params.yaml").read_text("utf-8"))
    assert read_yaml(project / "params.yaml")["backtest"] == {"nested": False}
    assert (project / "data/raw/milling.csv").read_bytes() == data
    assert len(project.run("ingest").table) == 10_000


@pytest.fixture
def released(tmp_path):
    return released_project(tmp_path / "project")


def test_a_released_project_gets_todays_files_and_a_second_upgrade_changes_nothing(released):
    said = upgrade_files(released.folder)
    assert not [line for line in said if "your edits" in line]
    for name, text in (template.pipeline_files() | template.optional_files()).items():
        assert (released / name).read_text("utf-8") == text
    params = read_yaml(released / "params.yaml")
    assert (
        dotted(params).keys() == dotted(load_params(released / "params.yaml").model_dump()).keys()
    )
    assert re.search(
        "cost_missed: 8000 +# agreed with the pl", (released / "params.yaml").read_text()
    )
    released.commit()
    assert upgrade_files(released.folder) == []
    assert released.call("git", "status", "--porcelain").stdout == ""


def test_every_released_param_is_kept_renamed_or_removed_with_a_reason():
    parse_params(migration.with_todays_keys(read_yaml(migration.RELEASED)))


def test_old_defaults_move_and_the_users_values_and_comments_stay(tmp_path, monkeypatch):
    defaults = "split: {folds: 7, seed: 1, share: 0.2}\nalarm: {k: 1, n: 3}\n"
    (old := tmp_path / "old.yaml").write_text(f"# shipped\n{defaults}")
    monkeypatch.setattr(migration, "RELEASED", old)
    monkeypatch.setattr(migration, "RENAMED", {"split.share": "split.test_size"})
    monkeypatch.setattr(migration, "REMOVED", {"split.gap": "the data settles it"})
    monkeypatch.setattr(migration, "RELIED_ON_BY", {"alarm.k": ["alarm.n"]})
    (path := tmp_path / "params.yaml").write_text(
        "data:\n  path: a.csv # shipped\n  sensors: ['a #1'] # checked\n"
        "split:\n  folds: 7\n  seed: 2\n  gap: 4\n  # a busy year\n  share: 0.3\n"
        "alarm: {k: 1, n: 9}\ncustom: {mine: [1]}\n"
    )
    text, said = upgraded_params(path, released=True)
    path.write_text(text, "utf-8")
    params = load_params(path)
    assert (params.split.folds, params.split.seed, params.split.test_size) == (5, 2, 0.3)
    assert (params.alarm.k, params.data.sensors, params.custom) == (1, ["a #1"], {"mine": [1]})
    assert re.search(r"test_size: 0.3 +# a busy year\n", text)
    assert "# checked\n" in text
    assert "shipped" not in text
    assert [line.split()[0] for line in said] == [
        "split.share",
        "split.gap",
        "split.folds",
        "alarm.k",
    ]

    path.write_text(text.replace("folds: 5", "folds: 7"), "utf-8")
    assert upgraded_params(path, released=False) == (path.read_text("utf-8"), [])
