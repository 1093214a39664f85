"""Each source against its real server. All give the scores that `score` gives."""

import json
import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import UTC

import numpy as np
import pandas as pd
import pytest

from forewarn import ForewarnError
from forewarn.service.following import Follower
from forewarn.sources.cells import Cells
from forewarn.sources.live import recording
from forewarn.sources.live.opening import SourceOptions, open_source
from forewarn.sources.live.source import Delivery
from tests.project import Project
from tests.servers import HOST, Mosquitto, Webhook, free_port, postgresql
from tests.serving import (
    BREAKDOWN,
    MODEL,
    SENSORS,
    assert_scored_as_a_file,
    engine_in,
    pumps,
    serving,
    until,
)

TABLE = pumps("P102", "P103", rows=slice(0, 60))


class Following:
    """A source and an engine, driven a delivery at a time."""

    def __init__(self, engine, source, said):
        self.engine, self.source, self.said = engine, source, said
        self.follower = Follower(engine, source, None, None)
        self.deliveries = self.follower.deliveries()

    def rows(self, count):
        rows = []
        for _ in range(1_000):
            rows += [row for _, row in self.engine.take(next(self.deliveries), self.source)]
            if len(rows) >= count:
                return rows
        raise AssertionError(f"only {len(rows)} rows came: {self.said}")

    def until_up(self, is_up=True):
        while self.rows(0) == [] and self.follower.status()[0]["up"] != is_up:
            pass
        assert self.follower.status()[0]["up"] == is_up


@contextmanager
def following(tmp_path, address, **options):
    with engine_in(tmp_path / "state", said=(said := [])) as engine:
        bundle = engine.bundle
        source = open_source(SourceOptions(str(address), **options), bundle.schema, bundle.run_in)
        with closing((reader := Following(engine, source, said)).deliveries):
            yield reader


def as_messages(table):
    records = table.to_dict("records")
    return [(f"plant/{record.pop('Pump')}/data", json.dumps(record)) for record in records]


def test_a_folder_gives_each_export_once_in_order_of_time(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_SETTLE_SECONDS", 0.01)
    monkeypatch.setattr(recording, "ROWS_PER_DELIVERY", 30)
    (drop := tmp_path / "drop").mkdir()
    with following(tmp_path, drop) as source:
        source.until_up()
        TABLE[:50].sort_values("Time", ascending=False, kind="stable").to_excel(
            drop / "a.xlsx", index=False
        )
        rows = source.rows(30)  # and it is stopped within the file
    (drop / "b.csv").write_text("Minutes of the meeting\nPresent,Absent\n1,2\n")
    TABLE[50:].to_parquet(drop / "c.parquet")
    with following(tmp_path, drop) as source:
        rows += source.rows(90)
        assert sum("b.csv" in line for line in source.said) == 1
        drop.rename(tmp_path / "unmounted")
        source.until_up(False)
    assert_scored_as_a_file(rows, TABLE)


def test_a_folder_is_silent_only_once_its_next_export_is_late(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_SETTLE_SECONDS", 0.01)
    (drop := tmp_path / "drop").mkdir()
    pumps("P102", rows=slice(0, 24)).to_csv(drop / "monday.csv", index=False)
    with following(tmp_path, drop) as source:
        source.rows(24)
        source.rows(0)
    with following(tmp_path, drop) as source:
        source.until_up()
        start, is_up = time.monotonic(), []
        for hours in (0, 30, 45):
            monkeypatch.setattr(time, "monotonic", lambda hours=hours: start + 3_600 * hours)
            source.follower.tick()
            is_up.append(source.follower.status()[0]["up"])
        monkeypatch.undo()
    assert is_up == [True, True, False]


def test_a_backlog_in_order_of_machine_makes_none_silent(tmp_path):
    cells = Cells.from_frame(TABLE.sort_values("Pump", kind="stable"), "the backlog")
    with following(tmp_path, tmp_path) as source:
        for rows in (np.arange(70), np.arange(70, 120)):
            source.engine.take(Delivery([cells.take(rows)]), source.source)
        assert not [line for line in source.said if "silent" in line]


def test_mqtt_keeps_what_is_sent_while_we_are_away(tmp_path):
    with Mosquitto(tmp_path) as broker:
        address = f"mqtt://crew:s3cret@{HOST}:{broker.port}/plant/+/#"
        with following(tmp_path, address) as source:
            source.until_up()
            broker.publish([("plant/P102/data", "{oops"), *as_messages(TABLE[:50])])
            rows = source.rows(50)
            assert "A message on plant/P102/data is not JSON. Skipped." in source.said
            assert "s3cret" not in str(source.follower.status())
        broker.publish(as_messages(TABLE[50:]))
        with following(tmp_path, address) as source:
            while len(rows) < len(TABLE):  # the last acknowledgements may not have got through
                rows += [row for row in source.rows(1) if row["flags"] not in ("late", "repeated")]
    assert_scored_as_a_file(rows, TABLE)


def test_no_reading_or_alarm_is_lost_when_service_broker_and_receiver_are_killed(tmp_path):
    table = pumps("P102", "Q", rows=slice(0, BREAKDOWN))
    messages, folder = as_messages(table), tmp_path

    def has_read(service, count):
        last = pd.Timestamp(table["Time"][count - 1], tz="UTC").timestamp()
        return [entry["time"] for entry in service.get("api/machines")] == [last, last]

    with Mosquitto(folder) as broker, Webhook() as hook:
        arguments = f"mqtt://{HOST}:{broker.port}/plant/+/data", "--new"
        hook.status = 503  # it sees each message, and takes none
        with serving(folder, *arguments, FOREWARN_NOTIFY=hook.url) as service:
            until(lambda: service.get("healthz")["status"] == "ok")
            broker.publish(messages[:110])
            until(lambda: hook.received)
            broker.publish(messages[110:130])  # and the service is killed as these arrive
        hook.stop()
        broker.publish(messages[130:150])
        with serving(folder, *arguments, FOREWARN_NOTIFY=hook.url) as service:
            until(lambda: has_read(service, 150))
            broker.publish(messages[150:170])
            broker.stop()
            until(lambda: service.get("healthz")["status"] == "source down")
            broker.start()
            broker.publish(messages[170:])
            until(lambda: has_read(service, len(table)))
            hook.status, refused = 200, set(hook.ids)
            hook.received.clear()
            hook.start()
            until(lambda: service.get("api/status")["notifications"]["waiting"] == 0)
            alarms = service.get("api/alarms", state="all")
            risk = service.get("api/history", machine="P102")["scores"]["risk"]
    expected = pd.read_parquet(MODEL.with_name("model_scores.parquet"))["risk"][:BREAKDOWN]
    assert risk == pytest.approx(list(expected), abs=1e-3)
    told = {f"{alarm['id']}-high" for alarm in alarms if alarm["kind"] == "condition"}
    assert len(told) == 2
    assert told | refused <= set(hook.ids)
    assert len(set(hook.ids)) == len(hook.ids)


@pytest.fixture(scope="module")
def database():
    with postgresql() as server:
        yield server


def insert(url, name, table):
    import sqlalchemy

    engine = sqlalchemy.create_engine(url)
    with engine.begin() as connection:
        dated = table.assign(Time=pd.to_datetime(table["Time"]))
        dated.to_sql(name, connection, if_exists="append", index=False)
    engine.dispose()


def test_a_query_gives_each_row_once_across_late_rows_wrong_dates_and_outages(database, tmp_path):
    query = {
        "query": "SELECT * FROM live WHERE \"Pump\" LIKE 'P%' AND '1'::int = 1; ",
        "poll": 0.01,
    }
    insert(database.url, "live", TABLE[:41])  # P103's row of that hour is written later
    insert(database.url, "live", TABLE[:1].assign(Time="2099-01-01"))
    with following(tmp_path, database.url, **query) as source:
        rows = source.rows(41)
        insert(database.url, "live", TABLE[41:80])
        rows += source.rows(39)
        database.stop()
        source.until_up(False)
        database.start()
        insert(database.url, "live", TABLE[80:100])
        rows += source.rows(20)
        assert [words in "".join(source.said) for words in ("2099", "is down", "is back")] == [
            True
        ] * 3
    insert(database.url, "live", TABLE[100:])
    with following(tmp_path, database.url, **query) as source:
        rows += source.rows(20)
    assert_scored_as_a_file(sorted(rows, key=lambda row: (row["Time"], row["Pump"])), TABLE)


def test_a_query_cannot_write(database, tmp_path):
    import psycopg

    insert(database.url, "guarded", TABLE[:4])
    with psycopg.connect(database.url.replace("+psycopg", ""), autocommit=True) as connection:
        connection.execute("CREATE SEQUENCE counter")
    with following(
        tmp_path, database.url, query="SELECT *, nextval('counter') FROM guarded"
    ) as source:
        assert source.rows(0) == []
        assert "read-only transaction" in source.follower.status()[0]["detail"]


def test_the_same_query_gives_training_data_that_dvc_versions(database, tmp_path):
    insert(database.url, "history", TABLE)
    project = Project.init(tmp_path / "project", "fleet")
    project.call("dvc", "config", "--local", "db.plant.url", database.url)
    query = 'SELECT * FROM history ORDER BY "Time", "Pump"'
    project.call("dvc", "import-db", "--conn", "plant", "--sql", query, "--out", "readings.csv")
    assert query in " ".join((project / "readings.csv.dvc").read_text().split())
    with following(tmp_path, database.url, query=query) as source:
        rows = sorted(source.rows(len(TABLE)), key=lambda row: (row["Time"], row["Pump"]))
    assert_scored_as_a_file(rows, pd.read_csv(project / "readings.csv"))


def test_a_query_can_follow_a_column_that_only_grows(tmp_path):
    options = {"query": "SELECT rowid AS id, * FROM live", "cursor": "id", "poll": 0.01}
    rows = []
    for part in (TABLE[:50], TABLE[50:]):
        with closing(sqlite3.connect(tmp_path / "plant.db")) as connection:
            part.to_sql("live", connection, if_exists="append", index=False)
        with following(tmp_path, f"sqlite:///{tmp_path}/plant.db", **options) as source:
            rows += source.rows(len(part))
    assert_scored_as_a_file(rows, TABLE)


class Plant:
    """An OPC UA server with an object for each pump."""

    def __init__(self):
        self.url = f"opc.tcp://{HOST}:{free_port()}"

    @contextmanager
    def running(self, first_rows):
        from asyncua import sync

        self._server = sync.Server()
        self._server.set_endpoint(self.url)
        space = self._server.register_namespace("urn:plant")
        hall = self._server.nodes.objects.add_folder(space, "Hall")
        self.nodes = {}
        for pump in ("P102", "P103"):
            parent = hall.add_object(space, pump)
            for sensor in SENSORS:
                name = sensor.partition(" [")[0]
                self.nodes[pump, sensor] = parent.add_variable(
                    f"ns={space};s={pump}.{name}", name, 0.0
                )
        self.write(first_rows)
        with self._server:
            yield

    def write(self, table):
        """A missing reading is written as a wild value whose status is Bad."""
        from asyncua import ua

        for row in table.to_dict("records"):
            stamp = pd.Timestamp(row["Time"]).to_pydatetime().replace(tzinfo=UTC)
            for sensor in SENSORS:
                is_bad = pd.isna(row[sensor])
                status = (
                    ua.StatusCodes.UncertainSensorNotAccurate if is_bad else ua.StatusCodes.Good
                )
                value = ua.Variant(999.0 if is_bad else float(row[sensor]))
                change = ua.DataValue(value, ua.StatusCode(status), SourceTimestamp=stamp)
                self._server.write_attribute_value(self.nodes[row["Pump"], sensor].nodeid, change)


def test_opc_ua_honours_source_times_and_status_codes_and_reconnects(tmp_path):
    plant, table = Plant(), TABLE.copy()
    table.loc[[20, 22], "Pressure [bar]"] = None
    with following(tmp_path, plant.url) as source:
        with plant.running(table[:2]):
            source.until_up()
            source.rows(0)
            plant.write(table[2:60])
            rows = source.rows(58)  # a step is complete once the next has begun
        source.until_up(False)
    nodes = [(node.nodeid.to_string(), *tag) for tag, node in plant.nodes.items()]
    pd.DataFrame(nodes, columns=["Node", "Machine", "Sensor"]).to_csv(
        tmp_path / "nodes.csv", index=False
    )
    with (
        plant.running(table[60:62]),
        following(tmp_path, plant.url, nodes=tmp_path / "nodes.csv") as source,
    ):
        rows += source.rows(2)
        plant.write(table[62:])
        rows += source.rows(58)
    assert_scored_as_a_file(sorted(rows, key=lambda row: (row["Time"], row["Pump"])), table[:118])


@pytest.mark.parametrize(
    ("address", "options", "words"),
    [
        ("mqtt://localhost", {}, "a host and a topic"),
        ("postgresql://me:s3cret@localhost/db", {}, "pass --query"),
        ("pigeon://me:s3cret@localhost/db", {"query": "SELECT 1"}, "driver"),
        ("mqtt://me:s3cret/x@localhost/plant", {}, "host or port"),
        ("nothing.csv", {}, "not a file"),
        (MODEL.with_name("model_scores.parquet"), {}, "--speed"),
    ],
)
def test_a_source_that_cannot_work_is_refused_before_any_connection(
    tmp_path, address, options, words
):
    with (
        pytest.raises(ForewarnError, match=words) as refusal,
        following(tmp_path, address, **options),
    ):
        pass
    assert "s3cret" not in str(refusal.value)
