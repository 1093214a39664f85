"""`serve` under 1,000 simulated machines with 20 sensors at 1 Hz, for ten minutes.

python -m benchmarks.load SECONDS runs it for another length. The senders share the service's cores.
"""

import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measure import show
from forewarn.core.files import write_csv
from forewarn.project.simulate.fleet import START, fleet
from tests.project import Project, stages_until
from tests.serving import serving

MACHINES, SENSORS = 1_000, 20
GATEWAYS = 20  # each posts its machines' readings once a second, at a moment of its own
_TRAINING_MACHINES = 30
_LOOK_SECONDS = 5  # between two openings of the page
_JSON = {"Content-Type": "application/json"}


def in_seconds(times):
    """The simulated hours, played as seconds."""
    return START + (times - START) / 3_600


def trained(folder):
    """The fleet example with more sensors, and the readings that the machines will send."""
    readings, log = fleet(_TRAINING_MACHINES, sensors=SENSORS)
    readings["Time"] = in_seconds(readings["Time"])
    log[["Start", "End"]] = log[["Start", "End"]].apply(in_seconds)
    project = Project.init(folder, "fleet")
    project.set(data={"sensors": list(readings.columns[2:])}, label={"horizon": "48s"})
    write_csv(project / "data/raw/readings.csv", readings)
    write_csv(project / "data/raw/maintenance.csv", log)
    return project.run(*stages_until("bundle")) / "models/model.forewarn", readings


class Plant:
    """Each machine plays one of the simulated records, from a start of its own."""

    def __init__(self, readings):
        sensors = readings[readings.columns[2:]]
        self._cells = [json.dumps(record)[1:] for record in sensors.to_dict("records")]
        self._starts = np.random.default_rng(0).integers(len(sensors), size=MACHINES).tolist()

    def body(self, gateway, second):
        stamp = pd.Timestamp("2026-01-01") + pd.Timedelta(seconds=second)
        lines = (
            f'{{"Pump": "M{machine}", "Time": "{stamp}", '
            + self._cells[(self._starts[machine] + second) % len(self._cells)]
            for machine in range(gateway, MACHINES, GATEWAYS)
        )
        return f"[{','.join(lines)}]"


def send(service, plant, gateway, start, seconds):
    """Each delay counts from when the readings were due, so falling behind shows in it."""
    delays = []
    for second in range(seconds):
        due, body = start + second + gateway / GATEWAYS, plant.body(gateway, second)
        time.sleep(max(due - time.monotonic(), 0))
        service.http.post("api/readings", content=body, headers=_JSON).raise_for_status()
        delays.append(time.monotonic() - due)
    return delays


def process(service):
    families = text_string_to_metric_families(service.http.get("metrics").text)
    found = {sample.name: sample.value for family in families for sample in family.samples}
    return found["process_resident_memory_bytes"] / 2**20, found["process_cpu_seconds_total"]


def open_page(service, browser):
    """Seconds from asking for the page until it lists a machine."""
    page, start = browser.new_page(), time.monotonic()
    page.goto(service.url)
    page.locator("a[href^='#machine=']").first.wait_for()
    seconds = time.monotonic() - start
    page.close()
    return seconds


def measure(service, plant, seconds, browser):
    start, looks, usage = time.monotonic() + 1, [], []
    with ThreadPoolExecutor(GATEWAYS) as pool:
        senders = [pool.submit(send, service, plant, n, start, seconds) for n in range(GATEWAYS)]
        while not all(sender.done() for sender in senders):
            time.sleep(_LOOK_SECONDS)
            usage.append(process(service))
            looks.append(open_page(service, browser))
    delays = np.concatenate([sender.result() for sender in senders])
    megabytes, cpu = np.array(usage).T
    return {
        "readings": MACHINES * seconds,
        "scored within a second": np.mean(delays <= 1),
        **{f"delay at {share:.0%} [s]": np.quantile(delays, share) for share in (0.5, 0.99, 1)},
        **{
            f"MB at {share:.0%} of the time": megabytes[round(share * (len(usage) - 1))]
            for share in (0.2, 0.6, 1)
        },
        "cores used": (cpu[-1] - cpu[0]) / (time.monotonic() - start - _LOOK_SECONDS),
        "page opens, median [s]": np.median(looks),
        "page opens, slowest [s]": max(looks),
    }


def main(scratch, seconds=600):
    from playwright.sync_api import sync_playwright

    model, readings = trained(scratch / "project")
    with serving(scratch, "--new", model=model) as service, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        found = measure(service, Plant(readings), seconds, browser)
    found["MB on disk"] = sum(file.stat().st_size for file in scratch.glob(".forewarn/*/*")) / 2**20
    start = time.monotonic()
    with serving(scratch, "--new", model=model):
        found["restart after a kill [s]"] = time.monotonic() - start
    show("Simulated", found)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]))
