"""Simulated histories of machines that wear out, with the true life left at every reading."""

import numpy as np
import pandas as pd

from forewarn.analyses import analyses
from forewarn.core import archive, outputs

STAGES = ("ingest", "split", "features", "remaining")
START, HOUR = pd.Timestamp("2025-01-06"), pd.Timedelta("1h")


def censored_fleet(machines=60, hours=600, signal=1.0, seed=0):
    """The readings, the log and the truth in hours. About half of the lives are cut short.

    Lives are Weibull, each machine's record starts in mid-life, and overhauls come at random.
    `signal` scales the wear, which shows in two of four noisy sensors.
    """
    rng, readings, log, truth = np.random.default_rng(seed), [], [], []
    for number in range(machines):
        name, born, offsets = f"M{number}", -1_000, rng.normal(0, 0.3, 4)
        while born < hours:
            life, overhaul = 2 + int(240 * rng.weibull(2.5)), 2 + int(rng.exponential(520))
            end = born + min(life, overhaul)
            time = np.arange(max(born, 0), min(end, hours))
            left = born + life - time
            wear = signal * np.outer(np.exp(-left / 50), [4, -2, 0, 0])
            values = (10 + offsets + wear + rng.normal(size=wear.shape)).round(3)
            table = pd.DataFrame(values, columns=["vibration", "flow", "current", "noise"])
            readings.append(table.assign(machine=name, time=START + time * HOUR))
            truth.append(left)
            if 0 < end < hours:
                kind = "Breakdown" if life <= overhaul else "Overhaul"
                log.append((name, START + end * HOUR, START + (end + 1) * HOUR, kind))
            born = end + 1
    entries = pd.DataFrame(log, columns=["machine", "start", "end", "kind"])
    return pd.concat(readings, ignore_index=True), entries, np.concatenate(truth)


def fading_cells(cells=40, seed=0):
    """Batteries, each cycled until its capacity has fallen to 80, at a pace of its own."""
    rng, tables = np.random.default_rng(seed), []
    for number in range(cells):
        cycles = np.arange(1, int(300 * rng.lognormal(0, 0.35)))
        through = cycles / cycles[-1]
        faded = 0.6 * through + 0.4 * through ** rng.uniform(2, 5)
        first = rng.normal(100, 1)
        columns = {
            "cell": f"C{number}",
            "cycle": cycles,
            "capacity": first - (first - 80) * faded + rng.normal(0, 0.3, len(cycles)),
            "temperature": rng.normal(30, 1) + rng.normal(0, 1, len(cycles)),
        }
        tables.append(pd.DataFrame(columns).round(3))
    return pd.concat(tables, ignore_index=True)


def with_remaining_alone(project):
    """Runs the project as far as a bundle that holds no other model."""
    for name in analyses():
        archive.save_skipped(project / outputs.frozen_model(name), "not run.")
    return project.run(*STAGES, "bundle")
