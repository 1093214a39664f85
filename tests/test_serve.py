"""`forewarn serve` through its API."""

import io
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from forewarn import ForewarnError
from forewarn.cli import main
from forewarn.core import limits
from forewarn.service.web.guard import token_for
from tests.project import ROOT
from tests.serving import BREAKDOWN, PUMP, assert_scored_as_a_file, pumps, serving, until

ODD = "<b>=1+1/ü"
TOKEN = "a token for the test"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Each test uses machines of its own."""
    with serving(tmp_path_factory.mktemp("service")) as running:
        yield running


def test_requests_that_come_together_each_get_their_own_scores(service):
    tables = [pumps(f"M{number}", rows=slice(number, 60)) for number in range(8)]

    def send_in_parts(table):
        return [
            row for start in range(0, 60, 15) for row in service.send(table[start : start + 15])
        ]

    with ThreadPoolExecutor(len(tables)) as pool:
        for table, rows in zip(tables, pool.map(send_in_parts, tables), strict=True):
            assert_scored_as_a_file(rows, table)
            assert [row["Pump"] for row in rows] == list(table["Pump"])


def test_readings_may_be_spelled_as_a_file_could(service):
    table = pumps("Spelled", rows=slice(0, 30))
    spelled = table.astype(str).rename(columns=str.upper).assign(Operator="x")
    spelled["TIME"] = pd.to_datetime(table["Time"]).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    assert_scored_as_a_file(service.send(spelled), table)


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("[{", 422, "not JSON"),
        ("[" * 100_000, 422, "not JSON"),
        ("[1, 2]", 422, "object for each reading"),
        (PUMP[:1].drop(columns="Current [A]").to_json(orient="records"), 422, "'Current [A]'"),
        (PUMP[:1].assign(Time="03/04/2025 10:00").to_json(orient="records"), 422, "month first"),
        ("[" + "{}," * limits.REQUEST_READINGS + "{}]", 413, "in parts"),
        (" " * (limits.REQUEST_BYTES + 1), 413, "in parts"),
        ([b" " * 2**20] * (limits.REQUEST_BYTES // 2**20 + 1), 413, "in parts"),
    ],
    ids=["cut", "deep", "numbers", "column", "date", "many", "large", "streamed"],
)
def test_a_bad_request_is_refused_whole_with_its_cause(service, body, code, words):
    content = iter(body) if isinstance(body, list) else body
    headers = {"Content-Type": "application/json"}
    answer = service.http.post("api/readings", content=content, headers=headers)
    assert answer.status_code == code
    assert words in answer.json()["detail"]
    assert "P102" not in [entry["machine"] for entry in service.get("api/machines")]


def test_odd_values_are_missing_readings_and_stop_nothing(service):
    odd = [None, "Bad", [1], {"a": 1}, 10**40, True]
    reading = dict(zip(PUMP.columns, ["Odd \ud800", "2025-02-06 00:00", *odd], strict=True))
    body = json.dumps([reading])
    answer = service.http.post(
        "api/readings", content=body, headers={"Content-Type": "application/json"}
    )
    [row] = answer.json()
    assert "missing reading" in row["flags"]
    assert row["alarm"] is None
    assert service.post("api/readings", []) == []


@pytest.mark.parametrize(
    ("method", "headers", "code"),
    [
        ("GET", {"Host": "rebound.example"}, 403),
        ("GET", {"Origin": "http://other.example"}, 403),
        ("GET", {"Sec-Fetch-Site": "cross-site"}, 403),
        (
            "OPTIONS",
            {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"},
            403,
        ),
        ("POST", {"Origin": "null", "Content-Type": "application/json"}, 403),
        ("POST", {"Content-Type": "text/plain"}, 415),
    ],
)
def test_another_sites_page_can_neither_read_nor_change(service, method, headers, code):
    path = "api/readings" if method == "POST" else "api/machines"
    answer = service.http.request(method, path, headers=headers, content="[]")
    assert answer.status_code == code
    assert "access-control-allow-origin" not in answer.headers


def test_the_page_opens_from_a_link_but_not_in_a_frame(service):
    page = service.http.get("", headers={"Sec-Fetch-Site": "cross-site"}).raise_for_status()
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_an_address_that_others_can_reach_needs_a_token(monkeypatch):
    monkeypatch.setenv("FOREWARN_TOKEN", "short")
    for host in ("0.0.0.0", "::", "", "plant.example"):
        with pytest.raises(ForewarnError, match="needs a token"):
            token_for(host)
    monkeypatch.delenv("FOREWARN_TOKEN")
    assert token_for("127.0.0.1") is token_for("::1") is None


def test_the_description_the_health_check_and_the_metrics(service):
    def metrics():
        families = text_string_to_metric_families(service.http.get("metrics").text)
        return {sample.name: sample.value for family in families for sample in family.samples}

    before = metrics()
    service.send(pumps("Counted", rows=slice(0, 7)))
    assert (
        metrics()["forewarn_readings_scored_total"] - before["forewarn_readings_scored_total"] == 7
    )
    assert service.get("healthz") == {"status": "ok"}
    posting = service.get("openapi.json")["paths"]["/api/readings"]["post"]
    reading = posting["requestBody"]["content"]["application/json"]["schema"]["items"]
    assert list(reading["properties"]) == list(PUMP.columns)


def test_what_people_decide_outlives_a_kill_and_exports_as_a_log(tmp_path):
    table = pumps(ODD, "Seen", "Shelved", "Broken", rows=slice(0, BREAKDOWN))
    with serving(tmp_path, "--new") as service:
        service.send(table)
        ids = {alarm["machine"]: alarm["id"] for alarm in service.get("api/alarms")}
        service.post(f"api/alarms/{ids['Seen']}/acknowledge", {"note": "on it"})
        service.post(f"api/alarms/{ids['Shelved']}/shelve", {"until": time.time() + 3_600})
        service.post(f"api/alarms/{ids[ODD]}/close", {"verdict": "false", "note": "=cmd()"})
        service.post(
            "api/repairs", {"machine": "Broken", "failed": True, "time": "2025-02-10 04:00"}
        )
        for path, body, code in [
            ("api/alarms/nothing/acknowledge", {}, 404),
            (f"api/alarms/{ids['Seen']}/shelve", {"until": "2020-01-01T00:00Z"}, 422),
            (f"api/alarms/{ids['Seen']}/close", {"verdict": "maybe"}, 422),
            ("api/repairs", {"machine": "Seen", "time": "soon"}, 422),
            ("api/repairs", {"machine": "Nobody"}, 404),
        ]:
            answer = service.http.post(path, json=body)
            assert (answer.status_code, type(answer.json()["detail"])) == (code, str)
        before = service.get("api/machines")
    with serving(tmp_path, "--new", FOREWARN_TOKEN=TOKEN) as service:
        assert service.http.get("api/machines").status_code == 401
        assert service.http.get("metrics", headers={"Authorization": "Bearer x"}).status_code == 401
        assert service.http.get("healthz").status_code == 200
        service.http.headers["Authorization"] = f"Bearer {TOKEN}"
        assert service.get("api/machines") == before
        assert {entry["machine"]: entry["status"] for entry in before} == {
            "Seen": "alarm", "Shelved": "shelved", ODD: "closed", "Broken": "repaired",
        }  # fmt: skip
        assert len(service.get("api/history", machine=ODD)["time"]) == BREAKDOWN
        service.post(f"api/alarms/{ids['Shelved']}/shelve", {"until": time.time() + 0.5})
        until(lambda: service.get("api/alarms", machine="Shelved")[0]["state"] == "new")
        downloaded = service.http.get("api/feedback.csv").text
        [state] = tmp_path.glob(".forewarn/*")
        main(["feedback", "--state", str(state), "--out", str(tmp_path / "feedback.csv")])
    assert (tmp_path / "feedback.csv").read_text("utf-8") == downloaded
    log = pd.read_csv(io.StringIO(downloaded)).set_index(["Pump", "Kind"])
    assert list(log.loc["Broken", "Breakdown"][:2]) == [
        "2025-02-09 20:00:00",
        "2025-02-10 04:00:00",
    ]
    assert list(log.loc[ODD, "forewarn verdict"][2:]) == ["false", "'=cmd()"]


def test_the_limits_are_those_stated():
    stated = (ROOT / "docs/service.md").read_text("utf-8")
    assert f"| {limits.REQUEST_BYTES // 2**20} MB |" in stated
    assert f"| {limits.REQUEST_READINGS:,} |" in stated
    assert f"latest {limits.KEPT_READINGS:,} (" in stated
