"""A milling machine with the columns and the failure mechanisms published for AI4I 2020."""

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array

_STRAIN_LIMIT = {"L": 11_000, "M": 12_000, "H": 13_000}
_WEAR_PER_PART = {"L": 2, "M": 3, "H": 5}


def _wandering(rng: np.random.Generator, rows: int, spread: float) -> Array:
    """Slow swings around zero."""
    kernel = np.exp(-np.arange(1_000) / 200)
    swings = np.convolve(rng.normal(size=rows + len(kernel) - 1), kernel, "valid")
    return spread * (swings - swings.mean()) / swings.std()


def _tool_life(rng: np.random.Generator, kinds: Array) -> tuple[Array, Array]:
    """Each part's tool wear. Between 200 and 240 min a tool breaks, or is replaced in time."""
    wear, broke = np.zeros(len(kinds), int), np.zeros(len(kinds), bool)
    used, end = 0, rng.uniform(200, 240)
    for row, kind in enumerate(kinds):
        wear[row] = used
        used += _WEAR_PER_PART[kind]
        if wear[row] >= end:
            broke[row] = rng.random() < 0.4
            used, end = 0, rng.uniform(200, 240)
    return wear, broke


def milling(rows: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """Snapshots of a machine that fails past sharp operating limits."""
    rng = np.random.default_rng(seed)
    kinds = rng.choice(["L", "M", "H"], rows, p=[0.6, 0.3, 0.1])
    air = (300 + _wandering(rng, rows, 2)).round(1)
    process = (air + 10 + _wandering(rng, rows, 1)).round(1)
    torque = rng.normal(40, 10, rows).clip(3.5).round(1)
    speed = (1_500 * (40 / torque) ** 0.3 * rng.lognormal(0, 0.035, rows)).round().astype(int)
    wear, tool_broke = _tool_life(rng, kinds)
    power = torque * speed * 2 * np.pi / 60
    modes = {
        "TWF": tool_broke,
        "HDF": ((process - air).round(1) < 8.6) & (speed < 1_380),
        "PWF": (power < 3_500) | (power > 9_000),
        "OSF": torque * wear > pd.Series(kinds).map(_STRAIN_LIMIT).to_numpy(),
        "RNF": rng.random(rows) < 0.001,
    }
    return pd.DataFrame(
        {
            "UDI": np.arange(1, rows + 1),
            "Product ID": [f"{kind}{10_000 + row}" for row, kind in enumerate(kinds)],
            "Type": kinds,
            "Air temperature [K]": air,
            "Process temperature [K]": process,
            "Rotational speed [rpm]": speed,
            "Torque [Nm]": torque,
            "Tool wear [min]": wear,
            "Machine failure": np.any(list(modes.values()), axis=0).astype(int),
            **{mode: failed.astype(int) for mode, failed in modes.items()},
        }
    )
