"""The fleet page, saved and live, as an engineer uses it."""

import base64
import gzip
import json
import re
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from forewarn.bundle.bundle import load_bundle
from forewarn.core.errors import ForewarnError
from forewarn.service import batch
from forewarn.service.batch import score_file
from forewarn.service.page import recorder
from tests.browser import PHONE, chromium, fits_its_width, opened
from tests.serving import BREAKDOWN, MODEL, STORED, pumps, serving

ODD = "<b>=1+1"
SCRIPT = "</script><img src=x onerror=alert(1)> & #?/"
WORN, CALM = slice(0, BREAKDOWN), slice(0, 25)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def fleet_readings(*calm_names):
    """ODD is about to break down. The others read as it did when it was sound."""
    worn, calm = pumps(ODD, rows=WORN), pumps(*calm_names, rows=CALM)
    times = pd.to_datetime(calm["Time"])
    calm["Time"] = (times + (pd.Timestamp(worn["Time"].max()) - times.max())).astype(str)
    return pd.concat([worn, calm]).sort_values("Time", kind="stable")


def saved(folder, table, model=MODEL, **options):
    table.to_csv(folder / "readings.csv", index=False)
    page = folder / "fleet.html"
    score_file(
        load_bundle(model), folder / "readings.csv", folder / "out.csv", page=page, **options
    )
    return page


def contents(page):
    """The saved answers, with the histories unpacked and by machine."""
    answers = json.loads(re.search(r'id="saved">(.*?)</script>', page.read_text("utf-8"))[1])
    histories = [json.loads(gzip.decompress(base64.b64decode(h))) for h in answers["histories"]]
    return answers | {"histories": {history["machine"]: history for history in histories}}


def row_of(page, name):
    return page.locator("tbody tr").filter(has=page.get_by_role("link", name=name, exact=True))


def answer(page, button, choice=None, note=None):
    dialog = page.get_by_role("dialog")
    if choice:
        dialog.get_by_label(choice).check()
    if note:
        dialog.get_by_label("Note").fill(note)
    dialog.get_by_role("button", name=button).click()
    expect(dialog).to_be_hidden()


def test_the_saved_page_holds_what_was_scored(tmp_path):
    table = pumps("A").drop(index=range(30, 40))
    repair = table["Time"][100]
    pd.DataFrame({"Pump": ["A"], "Time": [repair]}).to_csv(tmp_path / "repairs.csv", index=False)
    answers = contents(saved(tmp_path, table, new=True, repairs=tmp_path / "repairs.csv"))
    scores, history = pd.read_csv(tmp_path / "out.csv"), answers["histories"]["A"]
    np.testing.assert_allclose(
        np.array(history["scores"]["risk"], float), scores["risk"], atol=1e-3
    )
    assert answers["machines"][0]["scores"]["health"] == pytest.approx(scores["health"].iloc[-1])
    assert history["repairs"] == [pd.Timestamp(repair).timestamp()]
    assert history["gaps"] == [[pd.Timestamp(table["Time"][row]).timestamp() for row in (29, 40)]]
    assert any(episode["priority"] == "high" for episode in history["episodes"])
    labels = {figure["name"]: figure["label"] for figure in answers["status"]["figures"]}
    assert labels["health"] == "Distance from normal"


@pytest.mark.parametrize("shuffled", [False, True])
def test_pieces_and_their_order_change_nothing_on_the_page(tmp_path, monkeypatch, shuffled):
    table = fleet_readings("A", "B")
    whole = contents(saved(tmp_path, table, new=True))
    read = batch.wide_pieces

    def in_pieces(*arguments, **options):
        for cells in read(*arguments, **options):
            yield from map(cells.take, np.array_split(np.arange(len(cells)), 4))

    monkeypatch.setattr(batch, "wide_pieces", in_pieces)
    table = table.sample(frac=1, random_state=0) if shuffled else table
    assert contents(saved(tmp_path, table, new=True)) == whole


def test_a_large_fleet_fits_the_budget_and_the_urgent_get_the_most_detail(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "NUMBERS", 100_000)
    table = pumps(*(f"M{number}" for number in range(150)), rows=WORN)
    answers = contents(saved(tmp_path, table, new=True))
    lengths = [len(history["time"]) for history in answers["histories"].values()]
    assert lengths[0] > 2 * lengths[-1] and sum(lengths) < len(table) / 2


def test_a_page_cannot_be_written_over_data(tmp_path):
    with pytest.raises(ForewarnError, match=r"ends in \.html"):
        score_file(
            load_bundle(MODEL), STORED / "model.csv", tmp_path / "o.csv", page=tmp_path / "a.csv"
        )


def test_the_saved_page_is_searched_and_zoomed_on_a_phone(browser, tmp_path):
    names = [SCRIPT, "A" * 80, *(f"M{number}" for number in range(120))]
    url = saved(tmp_path, fleet_readings(*names), new=True).as_uri()
    with opened(browser, url, PHONE) as page:
        expect(page.locator("tbody tr").first).to_contain_text(ODD)
        expect(page.locator("tbody tr")).to_have_count(100)
        assert fits_its_width(page)
        page.get_by_role("searchbox").fill("onerror")
        page.get_by_role("link", name=SCRIPT).click()
        expect(page.locator(".summary h2")).to_contain_text(SCRIPT)
        assert not page.locator("img").count()
        page.go_back()
        expect(page.get_by_role("searchbox")).to_have_value("onerror")
        page.get_by_role("searchbox").fill("")
        page.get_by_role("button", name="in alarm").click()
        page.locator("tbody tr").click()
        page.get_by_role("button", name="All", exact=True).click()
        chart = page.locator(".chart", has_text="Failure risk")

        def time_at_left():
            chart.locator("canvas").hover(position={"x": 60, "y": 50})
            page.evaluate("new Promise(requestAnimationFrame)")
            return pd.Timestamp(chart.locator(".readout small").inner_text())

        before, canvas = time_at_left(), chart.locator("canvas")
        canvas.drag_to(
            canvas, source_position={"x": 220, "y": 50}, target_position={"x": 320, "y": 50}
        )
        assert time_at_left() - before > pd.Timedelta(hours=40)
        assert fits_its_width(page)
        expect(page.get_by_role("button", name="Acknowledge")).to_have_count(0)


def test_snapshots_are_listed_by_urgency_with_their_readings(browser, tmp_path):
    page = saved(tmp_path, pd.read_csv(STORED / "snapshots.csv"), STORED / "snapshots.forewarn")
    scores = pd.read_csv(tmp_path / "out.csv")
    worst = contents(page)["machines"][0]
    assert worst["scores"]["risk"] == pytest.approx(scores["risk"].max())
    assert str(scores.iloc[worst["row"], 0]) in worst["machine"]
    with opened(browser, page.as_uri()) as shown:
        shown.locator("tbody tr").first.click()
        expect(shown.locator(".facts")).to_contain_text("Torque")


def test_an_alarm_is_handled_and_all_is_found_again_after_a_restart(browser, tmp_path):
    with ExitStack() as stack:
        with serving(tmp_path, "--new") as service:
            page = stack.enter_context(opened(browser, service.url))
            expect(page.get_by_text("No readings yet")).to_be_visible()
            service.send(pd.concat([fleet_readings("A"), pumps("B", rows=WORN)]))
            worst = service.get("api/machines")[0]
            assert (worst["machine"], worst["status"]) == (ODD, "alarm")
            expect(page.locator("tbody tr").first).to_contain_text(worst["reason"])
            page.get_by_role("link", name=ODD).click()
            expect(page.locator(".reason")).to_contain_text(worst["reason"][1:])
            expect(page.locator(".chart", has_text="Distance from normal")).to_be_visible()
            card = page.locator(".alarm-card").first
            card.get_by_role("button", name="Acknowledge").click()
            expect(card).to_contain_text("Acknowledged")
            card.get_by_role("button", name="Shelve").click()
            answer(page, "Shelve", "8 hours")
            expect(card).to_contain_text("Shelved until")
            card.get_by_role("button", name="Close").click()
            answer(page, "Close alarm", "False", note=SCRIPT)
            expect(page.locator(".summary h2")).to_contain_text("Alarm closed")
            page.get_by_role("button", name="Record a repair").click()
            answer(page, "Record repair", "Planned work")
            expect(page.locator(".summary h2")).to_contain_text("Repaired")
            page.get_by_role("link", name="Alarms").click()
            page.get_by_role("button", name="Shelve").click()
            answer(page, "Shelve", "1 week")
        expect(page.locator(".banner")).to_contain_text("The service does not answer")
        with serving(tmp_path, "--new", port=service.http.base_url.port):
            expect(page.locator(".banner")).to_have_count(0)
            page.goto(service.url)
            expect(row_of(page, "B")).to_contain_text("Shelved")
            expect(row_of(page, ODD)).to_contain_text("Repaired")
            page.get_by_role("link", name=ODD).click()
            closed = page.locator(".alarm-card", has_text="Closed as false")
            expect(closed.locator(".note")).to_have_text(SCRIPT)
            page.get_by_role("button", name="Undo").click()
            answer(page, "Undo repair")
            expect(page.locator(".repairs")).to_have_count(0)
            page.get_by_role("link", name="Alarms").click()
            with page.expect_download() as download:
                page.get_by_role("button", name="Download").click()
            assert "onerror" in download.value.path().read_text("utf-8")


def test_the_page_asks_for_the_token_and_tells_of_a_source_that_is_down(browser, tmp_path):
    source, token = [f"sqlite:///{tmp_path}/none.db", "--query", "SELECT 1"], "a made-up test token"
    with (
        serving(tmp_path, *source, FOREWARN_TOKEN=token) as service,
        opened(browser, service.url, PHONE) as page,
    ):
        page.get_by_label("Token").fill("mistyped")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That token was refused.")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(".banner")).to_contain_text("is down")
        page.get_by_role("link", name="Service").click()
        expect(page.locator(".facts").first).to_contain_text("Down")
        assert fits_its_width(page)


def test_a_stuck_sensor_is_named_and_a_silent_machine_is_listed(tmp_path):
    table = pumps("Stuck", "Silent", "Sound", rows=slice(100, None))
    frozen = table.index[table["Pump"] == "Stuck"][-40:]
    table.loc[frozen, "Current [A]"] = table["Current [A]"][frozen[0]]
    table = table.drop(table.index[table["Pump"] == "Silent"][-25:])
    machines = contents(saved(tmp_path, table, new=True))["machines"]
    by_name = {machine["machine"]: machine for machine in machines}
    assert "Current [A]" in by_name["Stuck"]["reason"]
    assert {name: by_name[name]["status"] for name in by_name} == {
        "Stuck": "stuck",
        "Silent": "silent",
        "Sound": "ok",
    }
