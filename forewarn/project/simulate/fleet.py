"""A fleet of pumps read every hour, with wear, shutdowns, repairs and a maintenance log.

Each pump has sensor offsets of its own. Most lives end in a bearing or seal fault that shows for
a few days; some end without any sign, and some are cut short by a planned overhaul.
"""

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array

START = pd.Timestamp("2025-01-06")
# Name: usual value, effect of load, of bearing wear and of seal wear, and noise.
_SENSORS = {
    "Vibration [mm/s]": (2.5, 0.4, 2.2, 0.2, 0.25),
    "Bearing temperature [°C]": (58, 4, 9, 0, 1.2),
    "Pressure [bar]": (6.2, 0.6, 0, -0.7, 0.1),
    "Flow [m³/h]": (120, 14, -2, -12, 2.0),
    "Current [A]": (41, 5, 1.5, 0.5, 0.7),
}
_ENDS = {"bearing": 0.45, "seal": 0.3, "sudden": 0.07, "overhaul": 0.18}


def _lives(rng: np.random.Generator, hours: int) -> tuple[Array, Array, list[tuple[int, int, str]]]:
    """Bearing and seal wear, whether the pump is in service, and the work done on it."""
    wear, in_service, work, born = np.zeros((hours, 2)), np.ones(hours, bool), [], 0
    while (end := born + 250 + int(700 * rng.weibull(2.5))) < hours - 40:
        cause = str(rng.choice(list(_ENDS), p=list(_ENDS.values())))
        back = end + int(rng.integers(8, 30))
        if cause in ("bearing", "seal"):
            growth = np.exp((np.arange(born, end) - end) / rng.uniform(25, 50))
            wear[born:end, int(cause == "seal")] = rng.uniform(0.9, 1.3) * growth
        in_service[end:back] = False
        work.append((end, back, "Overhaul" if cause == "overhaul" else "Breakdown"))
        born = back
    return wear, in_service, work


def fleet(
    machines: int = 30, hours: int = 3_000, sensors: int = 6, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The readings and the log. Sensors beyond the first six follow only the load."""
    rng, times = np.random.default_rng(seed), pd.date_range(START, periods=hours, freq="h")
    extra = {f"Auxiliary {n + 1}": (10, rng.normal(), 0, 0, 1) for n in range(sensors - 6)}
    usual, *effects, noise = np.array(list((_SENSORS | extra).values())).T
    frames, entries = [], []
    for number in range(machines):
        name = f"P{101 + number}"
        wear, running, work = _lives(rng, hours)
        for start in rng.integers(0, hours, hours // 400):
            if all(abs(start - end) > 60 for end, _, _ in work):
                running[start : start + rng.integers(4, 16)] = False
        load = 0.5 * np.sin(np.arange(hours) * np.pi / 12) + rng.normal(0, 0.3, hours)
        offsets = rng.normal(size=len(noise)) * 2 * noise
        values = np.column_stack([load, wear]) @ effects + usual + offsets
        values = (values + rng.normal(size=values.shape) * noise) * np.where(running, 1, 0.1)[
            :, None
        ]
        frame = pd.DataFrame(values.round(2), columns=list(_SENSORS | extra))
        frame.insert(
            0, "Speed [rpm]", ((1_480 + 25 * load + rng.normal(0, 4, hours)) * running).round()
        )
        frame.insert(0, "Time", times)
        frame.insert(0, "Pump", name)
        frames.append(frame)
        entries += [(name, times[end], times[back], kind) for end, back, kind in work]
    log = pd.DataFrame(entries, columns=["Pump", "Start", "End", "Kind"])
    return pd.concat(frames, ignore_index=True), log
