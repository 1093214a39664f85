"""`forewarn serve` as a process, and its engine and API within this one."""

import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest

import forewarn
from forewarn.bundle.bundle import load_bundle
from forewarn.service.engine import Settings
from forewarn.service.opening import Deployment, running_engine
from forewarn.sources.live.records import as_cells
from tests.project import environment

STORED = Path(__file__).with_name("format_1")
MODEL = STORED / "model.forewarn"  # it needs no training, and every release must open it
# P102 wears for four days, breaks down at its 93rd reading and is back as new at its 101st.
PUMP = pd.read_csv(STORED / "model.csv").query("Pump == 'P102'")
SENSORS = list(PUMP.columns[2:])
BREAKDOWN = 92


def pumps(*names, rows=slice(None)):
    """P102's readings under each of these names, in order of time."""
    table = pd.concat([PUMP[rows].assign(Pump=name) for name in names])
    return table.sort_values("Time", kind="stable").reset_index(drop=True)


def until(condition, seconds=60):
    """Waits for the condition to give something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def assert_scored_as_a_file(rows, table, model=MODEL, **options):
    """The rows have the scores that `score` gives to this table."""
    expected = forewarn.load(model).score(table, **options).drop(columns=["Pump", "Time"])
    got = pd.DataFrame(rows)[expected.columns]
    assert len(got) == len(expected), got["flags"].value_counts()
    for name, column in expected.items():
        if pd.api.types.is_numeric_dtype(column):
            assert list(got[name].astype(float)) == pytest.approx(
                list(column), abs=1e-6, nan_ok=True
            )
        else:
            assert list(got[name].fillna("")) == list(column.fillna("")), name


@contextmanager
def engine_in(folder, model=MODEL, said=None, fresh=False, **settings):
    """An engine on the state in this folder. Its messages are appended to `said`."""
    deployment = Deployment(load_bundle(model), model, Settings(**settings), folder, fresh)
    with running_engine(deployment, None, ([] if said is None else said).append) as engine:
        yield engine


def feed(engine, table):
    """Gives the engine these readings at once, and returns the scored rows."""
    return [row for _, row in engine.answer(as_cells(table.to_dict("records"), "The test"))]


class Service:
    """A running `forewarn serve`. `said` holds the lines of its standard error so far."""

    def __init__(self, process, url):
        self.process, self.url, self.said = process, url, []
        self.http = httpx.Client(base_url=url, timeout=60, trust_env=False)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self):
        for line in self.process.stderr:
            self.said.append(line)

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def post(self, path, body):
        return self.http.post(path, json=body).raise_for_status().json()

    def send(self, table):
        """Posts these readings, and returns the scored rows."""
        body, kind = table.to_json(orient="records", date_format="iso"), "application/json"
        answer = self.http.post("api/readings", content=body, headers={"Content-Type": kind})
        return answer.raise_for_status().json()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._listener.join()
        self.http.close()


@contextmanager
def serving(folder, *options, model=MODEL, port=0, **env):
    """The service on loopback, with its state in `folder`. It ends with a kill."""
    command = ["forewarn", "serve", *options, "--model", model, "--port", port]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        list(map(str, command)), cwd=folder, env=environment(**env), stdout=pipe, stderr=pipe,
        encoding="utf-8",
    ) as process:  # fmt: skip
        first_line = process.stdout.readline()
        assert "http://" in first_line, process.stderr.read()
        service = Service(process, first_line.split()[-1])
        try:
            yield service
        finally:
            service.kill()
