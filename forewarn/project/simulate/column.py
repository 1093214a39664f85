"""A packed distillation column at 1 Hz, with set-point changes, harmless bumps and floods.

The pressure drop follows the square of the vapour flow. Past a flooding point, which falls as
the liquid load rises, liquid builds up in the packing and feeds its own growth until the operator
cuts the heat. A slug of feed gives a bump that is just as high as a flood's start, and drains.
"""

import numpy as np
import pandas as pd

LIMIT = 200  # Pa
_REACTION = 8  # seconds from the limit until the operator cuts the heat


def _set_points(rng: np.random.Generator, seconds: int, low: float, high: float) -> np.ndarray:
    lengths = rng.integers(300, 900, seconds // 300 + 1)
    return rng.uniform(low, high, len(lengths)).repeat(lengths)[:seconds]


def column_run(rng: np.random.Generator, seconds: int, floods: int) -> pd.DataFrame:
    """One run at 1 Hz, with so many floods among harmless upsets."""
    heat_points, feed = _set_points(rng, seconds, 2.2, 3.1), _set_points(rng, seconds, 8, 12)
    for start in rng.integers(0, seconds, seconds // 900):
        feed[start : start + rng.integers(12, 30)] += rng.uniform(5, 11)
    slots = (np.arange(floods) + rng.uniform(0.3, 0.7, floods)) * seconds / max(floods, 1)
    overheats = {int(start): rng.uniform(3.75, 4.2) for start in slots}
    vapour, liquid, holdup = heat_points[0], feed[0], 0.0
    overheat, cut_at, states = 0.0, -np.inf, []
    for second in range(seconds):
        overheat = overheats.get(second, overheat)
        if cut_at <= second < cut_at + 90:
            heat, overheat = 2.0, 0.0
        else:
            heat = overheat or heat_points[second]
        vapour += (heat - vapour) / 25
        liquid += (feed[second] - liquid) / 10
        excess = vapour - (3.65 - 0.015 * liquid)
        holdup += excess * (3 + 0.1 * holdup) if excess > 0 else -holdup / 20
        drop = 8 * vapour**2 * (0.4 + 0.06 * liquid) + holdup
        if drop > LIMIT and overheat and second > cut_at + 90:
            cut_at = second + _REACTION
        states.append((drop, heat, feed[second], vapour, 78 + 1.5 * vapour - 0.02 * holdup))
    noisy = np.array(states) + rng.normal(size=(seconds, 5)) * [1.5, 0.01, 0.1, 0.02, 0.1]
    names = [
        "Pressure drop [Pa]",
        "Heater [kW]",
        "Feed [kg/h]",
        "Vapour [kg/h]",
        "Top temperature [°C]",
    ]
    return pd.DataFrame(noisy.round(2), columns=names)


def column(runs: int = 25, seconds: int = 7_800, floods: int = 2, seed: int = 0) -> pd.DataFrame:
    """`floods` is the number in each run."""
    rng, frames = np.random.default_rng(seed), []
    for run in range(runs):
        start = pd.Timestamp("2025-03-03 08:00") + pd.Timedelta(days=run)
        frame = column_run(rng, seconds, floods)
        frame.insert(0, "Time", pd.date_range(start, periods=seconds, freq="s"))
        frame.insert(0, "Run", f"run {run + 1}")
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)
