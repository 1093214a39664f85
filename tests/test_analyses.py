"""What a new analysis needs, and what it then gets."""

import json

import pandas as pd
import pytest

from forewarn import ForewarnError, analyses
from forewarn.cli import main
from forewarn.project import stage
from forewarn.project.params_file import load_params
from forewarn.project.review.review import review
from forewarn.project.review.sides import Side, results_of, reviewed_analyses
from forewarn.project.simulate.milling import milling
from tests.sample_analysis import ANALYSIS


def side_of(project, name):
    results = {own.name: results_of(own, project.folder) for own in reviewed_analyses()}
    return Side(name, {}, "", results, [])


def test_one_module_and_one_line_put_an_analysis_everywhere(copy_of, monkeypatch, capsys):
    project = copy_of("milling")
    monkeypatch.chdir(project.folder)
    sides = []
    with monkeypatch.context() as patch:
        patch.setattr(analyses, "MODULES", [*analyses.MODULES, "tests.sample_analysis"])
        for sensor in (0, 3):
            project.set(overload={"sensor": sensor})
            stage.run_analysis(ANALYSIS, load_params())  # all that its stage does
            sides.append(side_of(project, f"sensor {sensor}"))
        project.run("bundle", "report")
        assert "The load reached" in (project / "report.html").read_text("utf-8")
        assert "highest" in review(*sides)[0].partition("### Overload")[2]

        milling(3).assign(**{"Torque [Nm]": [40, 500, 40]}).to_csv("new.csv", index=False)
        main(["score", "new.csv", "--out", "scores.csv"])
        assert list(pd.read_csv("scores.csv")["overload"]) == [0, 1, 0]
        assert "overload: a record" in capsys.readouterr().out
        main(["watch", "new.csv", "--json", "--speed", "1e9"])
        watched = list(map(json.loads, capsys.readouterr().out.splitlines()))
        assert [row["overload_reason"] for row in watched] == [None, "a record", None]
    with pytest.raises(ForewarnError, match="a part 'overload'"):
        project.model  # noqa: B018
