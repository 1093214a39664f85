import re

import pytest

from forewarn.core import limits
from forewarn.project.params_file import read_yaml
from tests.guides import blocks, follow
from tests.project import ROOT, Project

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_guide_to_scoring(copy_of):
    project = copy_of("fleet")
    said = follow(project, "docs/scoring.md")
    assert "Against the labels" in said
    assert said.count('"Pump": "P101"') == 199
    script = "".join(blocks("docs/scoring.md", "python"))
    assert "Vibration [mm/s] > 4.5" in project.call("python", "-c", script).stdout


def test_the_guide_to_ones_own_data(tmp_path):
    said = follow(Project(tmp_path), "docs/your-data.md", without="dvc repro")
    assert "from 71 failures" in said
    assert "now set up for forewarn" in said


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_params_exist(page):
    text = page.read_text("utf-8")
    for link in re.findall(r"\]\(([\w./-]+)[)#]", text):
        assert (page.parent / link).exists()
    params = read_yaml(ROOT / "params.yaml")
    for section, key in re.findall(r"`(\w+)\.(\w+)[`:]", text):
        assert section not in params or key in {*params[section], "csv", "html", "py"}


def test_the_limits_are_those_stated():
    stated = (ROOT / "docs/scale.md").read_text("utf-8")
    stated = stated.replace(" million", ",000,000").replace(" billion", ",000,000,000")
    for name in ("ROWS", "SNAPSHOTS", "READINGS", "ENTRIES", "COLUMNS", "CATEGORIES", "MACHINES"):
        assert f"| {getattr(limits, name):,} |" in stated
