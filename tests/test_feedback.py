"""What is entered on the page becomes a log that training learns from."""

import pandas as pd
import pytest

from forewarn import ForewarnError
from forewarn.dataset.dataset import Dataset
from forewarn.project.simulate.fleet import fleet
from forewarn.service import views
from forewarn.service.feedback import export_feedback
from tests.serving import BREAKDOWN, PUMP, engine_in, feed, pumps

NAMES = ["Broken", "Averted", "Serviced", "Healthy"]
BACK = pd.Timestamp(PUMP["Time"].iloc[100], tz="UTC").timestamp()


@pytest.fixture
def state(tmp_path):
    with engine_in(tmp_path / "state", new=True) as engine:
        feed(engine, pumps(*NAMES, rows=slice(0, 100)))
        ids = {alarm["machine"]: alarm["id"] for alarm in views.alarms(engine, "open", None)}
        engine.handle(ids["Averted"], lambda episode: episode.close("real"), "spalled")
        engine.handle(ids["Healthy"], lambda episode: episode.close("false"), None)
        for name in NAMES[:3]:
            engine.enter_repair(name, BACK, name == "Broken", None)
    return tmp_path / "state"


def test_training_takes_the_export_beside_a_log_with_more_columns(state, project_of):
    readings, log = fleet(4, 1_500)
    readings = pd.concat([readings, pumps(*NAMES).astype({"Time": "datetime64[us]"})])
    for name in ("Start", "End"):
        log[name] = log[name].dt.strftime("%d.%m.%Y %H:%M")
    project = project_of(readings, failures=log.assign(Crew="night"), horizon="48h")
    export_feedback(state, project / "data/raw/feedback.csv")
    project.set(log={"repairs": ["Overhaul"]})  # as the stored model has it
    project.set(label={"log": ["data/raw/log.csv", "data/raw/feedback.csv"]}).run("ingest")
    lives = project.result("dataset", Dataset).lives.groupby("machine").first().loc[NAMES]
    assert list(lives["cause"]) == ["failure", "failure", "planned work", "end of record"]
    assert (
        lives["end"]["Broken"] == pd.Timestamp(PUMP["Time"].iloc[BREAKDOWN], tz="UTC").timestamp()
    )


def test_an_export_replaces_only_an_earlier_export(state, tmp_path):
    for _ in range(2):
        assert export_feedback(state, tmp_path / "feedback.csv")[0].startswith("2 failure(s), 1 ")
    (log := tmp_path / "maintenance.csv").write_text("Pump,Start\nP1,2025-01-01\n")
    with pytest.raises(ForewarnError, match="entries that this export lacks"):
        export_feedback(state, log)
    assert log.read_text() == "Pump,Start\nP1,2025-01-01\n"
