import html
import os
import re
import shutil
import subprocess

import pytest

from forewarn.project.simulate.milling import milling
from forewarn.project.template import EXAMPLES

HOSTILE = "<b>$x_1$"
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update",
]  # fmt: skip


@pytest.fixture
def browser(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)

    def run(page, *options):
        profile = f"--user-data-dir={tmp_path / 'profile'}"
        command = [chromium, *FLAGS, *as_root, profile, *options, page.as_uri()]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout

    return run


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_report_is_small_offline_and_free_of_gaps(finished, name):
    project = finished(name)
    page = (project / "report.html").read_text("utf-8")
    assert len(page.encode()) < 5_000_000
    assert set(re.findall(r'(?:src|href)="(data:|#|[^"]*)', page)) == {"data:", "#"}
    assert page.count("<img") == len(list(project.folder.glob("plots/**/*.png")))
    assert not re.search(r"\b(nan|inf|NaN)\b|fw:", re.sub(r'src="[^"]*"', "", page))
    for table in re.findall(r"tables/\w+\.csv", page):
        assert (project / table).exists()


def test_the_first_screen_is_computed_from_the_results(finished):
    project = finished("fleet")
    test, page = project.metrics("test"), (project / "report.html").read_text("utf-8")
    first = html.unescape(page.partition("</header>")[0])
    assert f"caught {test['caught']} of {test['caught'] + test['missed']} failures" in first
    assert f"{test['median_lead']:g} h ahead" in first
    assert f"{test['saving_low']:,.0f} to {test['saving_high']:,.0f}" in first
    assert f"{test['time_in_alarm']:.1%}</b>of the time in alarm" in first


def test_the_contents_lead_to_every_part_and_the_first_screen_says_what_to_do(finished):
    page = (finished("fleet") / "report.html").read_text("utf-8")
    ids = re.findall(r' id="([^"]+)"', page)
    contents = page.partition("<nav")[2].partition("</nav>")[0]
    assert re.findall(r'href="#([^"]+)"', contents) == ids
    assert len(set(ids)) == len(ids) > 8
    assert re.search(r"(?s)What to do next.*forewarn score", page.partition("</header>")[0])
    assert page.count("<details>") > page.count("<details open>")


def test_a_skipped_stage_imports_no_heavy_library(copy_of):
    done = copy_of("milling").call("python", "-X", "importtime", "-m", "stages.forecast")
    assert "forecast skipped" in done.stdout
    assert not re.findall(r"\| +(numpy|pandas|scipy|sklearn|matplotlib)\n", done.stderr)


def test_a_columns_name_stays_text(project_of, browser, tmp_path):
    table = milling(2_000).rename(columns={"Torque [Nm]": HOSTILE, "Tool wear [min]": "=1+1"})
    project = project_of(table.replace({"Type": {"L": "<script>$^$"}})).run()
    page = browser(project / "report.html", "--dump-dom")
    assert html.escape(HOSTILE) in page
    assert HOSTILE not in page and "<script" not in page
    assert "\n'=1+1," in (project / "tables/columns.csv").read_text("utf-8")
    browser(project / "report.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 5 < len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) < 25
