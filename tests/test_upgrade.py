import json

import pytest

from forewarn.project import template
from forewarn.project.params_file import read_yaml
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
    edit("params.yaml", lambda text: text.replace("min_recall: 0.8 ", "min_recall: 0.7 # ours"))
    edit("params.yaml", lambda text: text.replace("  nested: false", "  {}"))
    with pytest.raises(SystemExit, match="Run `forewarn upgrade`"):
        project.run("ingest")

    said = project.call("forewarn", "upgrade").stdout
    assert (project / "stages/split.py").read_text() == fresh["stages/split.py"]
    assert "tune.py.before-upgrade" in said
    assert "my edit" in (project / "stages/tune.py.before-upgrade").read_text()
    assert "my edit" in (project / "stages/report.py").read_text()
    assert "mine" in read_yaml(project / "dvc.yaml")["stages"]
    assert "min_recall: 0.7 # ours" in (project / "params.yaml").read_text("utf-8")
    assert read_yaml(project / "params.yaml")["backtest"] == {"nested": False}
    assert (project / "data/raw/milling.csv").read_bytes() == data
    assert len(project.run("ingest").table) == 10_000
