import os
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from forewarn import ForewarnError
from forewarn.dataset.dataset import Dataset
from forewarn.project import examples
from forewarn.project.params_file import load_params
from forewarn.project.simulate.fleet import fleet
from forewarn.project.simulate.milling import milling
from tests.project import Project

TABLE = milling(3_000)


def params_of(project):
    return load_params(project / "params.yaml")


def test_it_says_what_it_took_each_column_for_and_commits_without_an_identity(tmp_path):
    TABLE.assign(Line="A", Remark=np.nan).to_csv(tmp_path / "my data.csv", index=False)
    no_identity = {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_SYSTEM": os.devnull,
        "GIT_CONFIG_COUNT": "0",
    }
    command = ["forewarn", "init", "new", "--data", "my data.csv"]
    said = " ".join(Project(tmp_path).call(*command, **no_identity).stdout.split())
    for role in ["UDI identifier", "Type category", "[Nm] sensor", "HDF left out", "failure label"]:
        assert role in said
    project = Project(tmp_path / "new")
    assert params_of(project).data.sensors == list(TABLE.columns[3:8])
    assert project.call("git", "status", "--porcelain").stdout == ""
    assert "data/raw/my data.csv" not in project.call("git", "ls-files").stdout
    assert "analytics = false" in (project / ".dvc/config").read_text()


def test_a_console_without_the_letters_of_a_name_is_no_error(tmp_path):
    TABLE.iloc[:, 3:9].to_csv(tmp_path / "a.csv", index=False)
    command = ["forewarn", "init", "Δ", "--data", "a.csv"]
    said = Project(tmp_path).call(*command, PYTHONIOENCODING="cp1252").stdout
    assert "Created \\u0394" in said
    assert params_of(Project(tmp_path / "Δ")).label.column == "Machine failure"


def test_it_overwrites_nothing(tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    (tmp_path / ".gitignore").write_bytes(theirs := "# für mich …\n".encode("cp1252"))
    Project.init(tmp_path, "milling")
    assert (tmp_path / "README.md").read_text() == "Mine"
    assert (tmp_path / ".gitignore").read_bytes().startswith(theirs)
    with pytest.raises(ForewarnError, match="overwrites nothing"):
        Project.init(tmp_path, "fleet")


@pytest.mark.parametrize(
    ("hints", "said"),
    [
        ({"target": "Machine failur"}, "Did you mean 'Machine failure'"),
        ({"target": "Torque [Nm]"}, "does not mark failures"),
        ({"signal": "Torque [Nm]"}, "go together"),
        ({"run_to_failure": True}, "needs readings over time"),
    ],
)
def test_a_wrong_option_leaves_nothing_behind(tmp_path, hints, said):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ForewarnError, match=said):
        Project.init(tmp_path / "new", data=tmp_path / "a.csv", **hints)
    assert not (tmp_path / "new").exists()


def test_of_two_unknown_words_the_rarer_is_the_failure(project_of):
    table = TABLE.iloc[:, :8].assign(Result=np.take(["grün", "rot"], TABLE["Machine failure"]))
    assert params_of(project_of(table, target="result")).label.failure == "rot"


def test_machine_time_and_running_are_recognised(project_of):
    readings, log = fleet(6, 3_000)
    params = params_of(project_of(readings, failures=log, horizon="24h"))
    assert (params.data.unit, params.data.time) == ("Pump", "Time")
    assert params.data.running.startswith("`Speed [rpm]` > ")
    assert (params.log.time, params.log.end, params.log.repairs) == ("Start", "End", ["Overhaul"])


def test_a_table_without_labels_runs(project_of):
    project = project_of(TABLE.iloc[:500, 2:8]).run()
    assert project.metrics("test") == {}
    assert list(project.model.score(TABLE).filter(like="alarm")) == ["health_alarm"]


def test_one_row_for_each_machine_is_a_snapshot(project_of):
    project = project_of(TABLE, unit="Product ID").run("ingest")
    assert not project.result("dataset", Dataset).schema.series


def test_too_little_data_for_any_model_gives_the_reasons(project_of):
    with pytest.raises(ForewarnError, match=r"risk: .*no failure labels.*monitor: only 20"):
        project_of(TABLE.iloc[:25, 3:7]).run().model  # noqa: B018


class Flaky(SimpleHTTPRequestHandler):
    """Fails the first request for each file."""

    def do_GET(self):
        if self.path in self.server.asked:
            super().do_GET()
        else:
            self.server.asked.add(self.path)
            self.send_error(503)


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """Serves a folder on loopback, in place of the publishers."""
    (site := tmp_path / "site").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Flaky, directory=site))
    server.asked = set()
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.delenv(examples.MIRROR, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, public in examples.PUBLIC.items():
        url = f"http://127.0.0.1:{server.server_port}/{'data.zip' * public.url.endswith('.zip')}"
        monkeypatch.setitem(examples.PUBLIC, name, replace(public, url=url))
    yield site
    server.shutdown()
    server.server_close()


def test_a_download_is_retried_unpacked_and_checked(mirror, publisher, tmp_path):
    with zipfile.ZipFile(publisher / "data.zip", "w") as archive:
        archive.write(mirror / "ai4i/ai4i2020.csv", "inner/ai4i2020.csv")
    shutil.copytree(mirror / "skab", publisher, dirs_exist_ok=True)
    for name, files in [("ai4i", 1), ("pump", 34)]:
        examples.write_example_data(name, tmp_path / name, tmp_path / "by hand")
        assert len(list((tmp_path / name).rglob("*.csv"))) == files


def test_a_wrong_download_is_refused(publisher, tmp_path):
    with zipfile.ZipFile(publisher / "data.zip", "w") as archive:
        archive.writestr("ai4i2020.csv", "something else")
    with pytest.raises(ForewarnError, match="not the published file"):
        Project.init(tmp_path / "new", "ai4i")


def test_a_failed_download_says_where_to_put_the_file(publisher, tmp_path):
    with pytest.raises(ForewarnError, match=r"put ai4i2020\.csv in .*new.data.raw"):
        Project.init(tmp_path / "new", "ai4i")


def test_a_file_put_there_by_hand_is_used(mirror, publisher, tmp_path):
    shutil.copytree(mirror / "ai4i", tmp_path / "new/data/raw")
    assert len(Project.init(tmp_path / "new", "ai4i").run("ingest").table) == 10_000
