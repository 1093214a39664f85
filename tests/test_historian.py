import io
import json

import numpy as np
import pandas as pd
import pytest

from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.checks.profile import Profile
from forewarn.core.params import Data, Label, Log, Read
from forewarn.dataset.dataset import LABEL, TIME, Dataset
from forewarn.dataset.ingest import ingest
from tests.historian import twins
from tests.project import QUICK, Project, stages_until

pytestmark = pytest.mark.xdist_group("historian")


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder, (readings, log, export, office) = tmp_path_factory.mktemp("plant"), twins()
    (folder / "export.csv").write_text(export, "cp1252")
    (folder / "log.csv").write_text(office)
    options = ["--data", "export.csv", "--failures", "log.csv", "--horizon", "48h"]
    said = Project(folder).call("forewarn", "init", "untidy", *options).stdout
    return Project(folder / "untidy").set(**QUICK).run(), readings, log, said


def test_it_gives_the_events_of_its_clean_twin(plant, project_of):
    untidy, readings, log, said = plant
    clean = project_of(readings, failures=log, horizon="48h")
    clean.set(data={"sensors": untidy.result("dataset", Dataset).schema.sensors})
    clean.run(*stages_until("evaluate"))
    columns = [TIME, LABEL, *readings.columns[2:]]
    pd.testing.assert_frame_equal(untidy.table[columns], clean.table[columns])
    ours, twin = (own.result("evaluation", Evaluation).planning for own in (untidy, clean))
    pd.testing.assert_frame_equal(ours.events, twin.events)
    assert ours.counts == twin.counts
    assert ours.counts.caught
    assert "logged on change: SETPOINT" in said
    assert "lacks: X9" in said


def test_status_words_are_counted_and_a_set_point_is_not_stuck(plant):
    findings = {own.check: own for own in plant[0].result("profile", Profile).findings}
    assert "I/O Timeout (" in findings["status words"].message
    assert findings["stuck sensors"].severity == "passed"


def test_shutdowns_raise_no_alarm(plant):
    project, readings, *_ = plant
    project.call("forewarn", "score", "data/raw/export.csv", "--out", "scores.csv")
    scores = pd.read_csv(project / "scores.csv").sort_values(["machine", "Timestamp"])
    stopped = scores[(readings["SPEED.PV"] == 0).to_numpy()]
    assert len(stopped) > 500
    assert stopped[["alarm", "health_alarm"]].isna().all(axis=None)
    assert stopped["flags"].str.contains("not running").all()


def test_watch_regrids_a_long_feed_as_score_does(plant):
    project = plant[0]
    export = pd.read_csv(project / "data/raw/export.csv", sep=";", skiprows=2, dtype=str)
    time = pd.to_datetime(export["Timestamp"], dayfirst=True).sort_values()
    feed = export.loc[time.index[:12_000]].to_csv(sep=";", index=False)
    lines = project.call("forewarn", "watch", "-", "--json", input=feed).stdout.splitlines()
    watched = pd.DataFrame(map(json.loads, lines)).sort_values(["machine", "Timestamp"])
    scored = project.model.score(pd.read_csv(io.StringIO(feed), sep=";", dtype=str))
    scored = scored.sort_values(["machine", "Timestamp"])
    np.testing.assert_allclose(watched["risk"].astype(float), scored["risk"], atol=1e-6)


def test_the_grid_uses_only_the_past_and_carries_a_value_only_so_far(tmp_path):
    entries = [(time, "a", time) for time in range(0, 70, 10)] + [(1, "b", 7), (49, "b", 8)]
    pd.DataFrame(entries, columns=["t", "tag", "v"]).to_csv(tmp_path / "a.csv", index=False)
    data = Data(path="a.csv", time="t", sensors=["a", "b"])
    read = Read(tag="tag", value="v", step=10, max_carry=20)
    table = ingest(data, Label(), read, Log(), tmp_path)[0]
    np.testing.assert_array_equal(table["b"], [np.nan, 7, 7, np.nan, np.nan, 8, 8])


def test_a_value_of_bad_quality_is_a_missing_reading(project_of):
    table = twins(2)[0].melt(["Pump", "Time"], var_name="Tag", value_name="Value").dropna()
    bad = (table["Tag"] == "VIB.PV") & (table.index % 10 == 5)
    table = table.assign(Value=table["Value"].mask(bad, 0), Quality=np.where(bad, "Bad", "Good"))
    project = project_of(table).run("ingest")
    assert project.table["VIB.PV"].min() > 0
    assert project.table["VIB.PV"].isna().sum() == bad.sum() == 400
