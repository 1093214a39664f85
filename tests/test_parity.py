"""evaluate, score and watch agree, on every example and across a kill."""

import numpy as np
import pandas as pd
import pytest

from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.analyses.health.results import HealthStudy
from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.dataset.dataset import Dataset
from forewarn.project.template import EXAMPLES
from forewarn.sources.files import tables_in
from tests.watching import append, watching

COLUMNS = ["risk", "alarm", "health", "health_alarm", "remaining", "forecast", "warning"]
FILES = {
    "milling": "milling.csv",
    "fleet": "readings.csv",
    "column": "column.csv",
    "ai4i": "ai4i2020.csv",
    "turbofan": "test_FD001.txt",
    "pump": "skab",
}


def scored(project, path, tmp_path):
    project.call("forewarn", "score", path, "--out", tmp_path / "scores.csv")
    return pd.read_csv(tmp_path / "scores.csv")


def matching(results, scores, project):
    """The rows of `scores` that have the keys of those in `results`."""
    schema = project.result("dataset", Dataset).schema
    keys = [*schema.keys, *["file"] * schema.per_file]

    def index(table):
        text = (
            table[keys]
            .astype(str)
            .apply(lambda own: own.str.replace(r" \(test\)|\.0$", "", regex=True))
        )
        return pd.MultiIndex.from_frame(text)

    return scores.set_index(index(scores)).loc[index(results)]


@pytest.mark.parametrize("name", EXAMPLES)
def test_score_gives_what_the_pipeline_measured(finished, tmp_path, name):
    project = finished(name)
    scores = scored(project, project / f"data/raw/{FILES[name]}", tmp_path)
    if name != "column":
        test = project.result("evaluation", Evaluation)
        same = matching(test.scores, scores, project)
        np.testing.assert_allclose(same["risk"], test.scores["risk"], atol=1e-6)
        # An alarm that cannot be judged catches nothing, so evaluation counts it as off.
        np.testing.assert_array_equal(same["alarm"].fillna(0), test.scores["alarm"])
    raised = project.result("health", HealthStudy).alarms
    same = matching(raised, scores, project)
    np.testing.assert_allclose(same["health"], raised["times the limit"], rtol=1e-6)
    assert len(same) and (same["health_alarm"] == 1).all()
    if name == "column":
        study = project.result("forecast", ForecastStudy)
        replay = study.replays.query("event == 0")
        at = scores["Time"].eq(str(study.events["limit passed"][0])).argmax()
        same = scores.iloc[at + replay["time"].astype(int)]
        np.testing.assert_allclose(same["forecast"], replay["forecast"], atol=1e-6)
        np.testing.assert_array_equal(same["warning"], replay["warning"])


@pytest.mark.parametrize("name", EXAMPLES)
def test_watch_gives_what_score_does_across_a_kill(finished, tmp_path, name):
    project = finished(name)
    source = tables_in(project / f"data/raw/{FILES[name]}")[0]
    lines, header = source.read_text("utf-8").splitlines(True)[:2_600], int(name != "turbofan")
    (feed := tmp_path / source.parent.name / source.name).parent.mkdir()
    append(feed, *lines)
    scores = scored(project, feed, tmp_path)
    cut = int(np.flatnonzero(scores["health_alarm"] == 1)[-1])  # while an alarm is on
    feed.write_text("".join(lines[: header + cut]), "utf-8")
    with watching(project, feed, "--silence", "0.2") as watch:
        rows = watch.rows(cut)
        assert watch.hears("silent")
    append(feed, *lines[header + cut :])
    with watching(project, feed) as watch:
        rows += watch.rows(len(scores) - cut)
    watched, columns = pd.DataFrame(rows), scores.columns.intersection(COLUMNS)
    np.testing.assert_allclose(watched[columns].astype(float), scores[columns], atol=1e-6)
    for text in scores.columns.intersection(["reason", "raised", "flags"]):
        assert watched[text].dropna().to_dict() == scores[text].dropna().to_dict()
