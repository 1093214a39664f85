"""Simulated signals that rest near 1 and must not pass 10. Each function gives one run."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

SIGNAL, LIMIT = "Pressure drop", 10
ONSET = 400  # the row at which a flood or a plateau begins


def noise(rng, rows, memory):
    """Of variance 1, with heavy tails, and with this correlation between neighbours."""
    shocks = rng.standard_t(6, rows) / np.sqrt(1.5)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)


def calm(rng):
    return 1 + 0.07 * noise(rng, 1_500, 0.6)


def flood(rng):
    """A straight or curved climb of 40 to 450 readings, whose noise grows with the level."""
    since, start = (np.arange(1_200) - ONSET).clip(0), rng.uniform(0.8, 2.3)
    level = start + (LIMIT - start) * (since / rng.uniform(40, 450)) ** rng.uniform(0.7, 2)
    level = level.clip(max=4 * LIMIT) * (1 + 0.08 * noise(rng, len(level), 0.97))
    return level * (1 + rng.uniform(0.05, 0.2) * noise(rng, len(level), rng.uniform(0.3, 0.85)))


def plateau(rng):
    """A harmless climb, which levels off at up to half way."""
    since = (np.arange(1_200) - ONSET).clip(0)
    level = 1 - rng.uniform(1, 4.5) * np.expm1(-since / rng.uniform(5, 150))
    return level * (1 + rng.uniform(0.03, 0.12) * noise(rng, len(level), 0.6))


def clogging(rng, lives=(300, 900), scatter=0.05, daily=0.0, shifts=0.0):
    """A filter, changed just after the limit or, one time in four, well before it."""
    life = rng.uniform(*lives)
    hours = np.arange(int(life * rng.choice([0.8, 1.1, 1.1, 1.1])))
    flow = 1 + daily * np.sin(2 * np.pi * hours / 24 + rng.uniform(0, 6))
    flow *= 1 + shifts * rng.uniform(-1, 1, len(hours))[hours // 30]
    drop = (1 + (LIMIT - 1) * np.expm1(3 * hours / life) / np.expm1(3)) * flow
    drop *= 1 + scatter * noise(rng, len(hours), 0.4)
    past = np.flatnonzero(drop >= LIMIT)
    return drop[: past[0] + rng.integers(1, 6)] if len(past) else drop


def wandering(rng):
    """No trend lasts: the signal strays to the limit now and then, and comes back."""
    return 5.5 + 1.6 * noise(rng, 1_500, 0.99) + 0.2 * noise(rng, 1_500, 0.3)


KINDS = {
    "Filters": clogging,
    "Filters, slow": partial(clogging, lives=(1_500, 4_000), scatter=0.06),
    "Filters, daily flow": partial(clogging, daily=0.15),
    "Filters, shifting flow": partial(clogging, shifts=0.2),
    "Filters, changes not logged": lambda rng: np.concatenate([clogging(rng), clogging(rng)]),
    "Floods among harmless climbs": lambda rng: (flood if rng.random() < 0.4 else plateau)(rng),
    "Wandering": wandering,
}


def runs(kind, count, seed=0):
    """A table of so many runs, one after another."""
    rng = np.random.default_rng(seed)
    signals = [kind(rng).round(3) for _ in range(count)]
    frames = (
        pd.DataFrame({"Run": f"run {seed}.{run}", "Cycle": range(len(signal)), SIGNAL: signal})
        for run, signal in enumerate(signals)
    )
    return pd.concat(frames, ignore_index=True)
