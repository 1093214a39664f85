"""Which columns a model may see, and which rows, judged from the ingested table."""

from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from forewarn.core.arrays import mean_and_scale, medians, varying
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import ACTIVE, LABEL, RUNNING, UNIT, Dataset
from forewarn.dataset.leaks import find_leaks
from forewarn.features.find_conditions import find_conditions
from forewarn.project.survey.roles import Roles
from forewarn.sources.names import fold, listed, require

_LONGEST_STARTUP = 60  # readings
_LEAST_CHANGES = 10  # before two columns that agree are more than a coincidence
_CHANCE = 3  # standard errors


def leave_out_leaks(
    training: pd.DataFrame, dataset: Dataset, roles: Roles, signal: str | None
) -> None:
    """Inputs that give the label away. One that never changes stays: a fault may move it."""
    data = roles.data
    inputs = [name for name in [*data["sensors"], *data["categories"]] if name != signal]
    leaks = find_leaks(training, dataset, inputs)
    flags = [name for name in data["sensors"] if training[name].dropna().isin((0, 1)).all()]
    modes = [name for name in flags if name in leaks and leaks[name].only_at_failures]
    data["modes"] = _with_neighbours(modes, flags, list(roles.taken), training)
    for name in inputs:
        if name in data["modes"]:
            roles.leave_out(name, "a failure mode, used only to explain results")
        elif name in leaks:
            roles.leave_out(name, f"it gives the label away, as {leaks[name].reason}")
        elif name in data["sensors"] and not varying(training[name].to_numpy()):
            roles.taken[name] = "sensor (it never changes here, so any change will alarm)"
    if not varying(training[data["sensors"]].to_numpy(float)).any():
        for name in list(data["sensors"]):
            roles.leave_out(name, "it never changes")
        reasons = listed(f"{name} ({why})" for name, why in roles.left_out.items())
        raise ForewarnError(f"No sensor is left to learn from: {reasons}. Export more columns.")


def leave_out_copies(table: pd.DataFrame, roles: Roles, named: list[str]) -> None:
    """Sensors that equal another in every row, and would count twice. The `named` ones stay."""
    wanted, originals = set(map(fold, named)), dict[bytes, str]()
    for name in sorted(roles.data["sensors"], key=lambda name: fold(name) not in wanted):
        if np.count_nonzero(np.diff(table[name].dropna())) < _LEAST_CHANGES:
            continue
        digest = sha256(pd.util.hash_array(table[name].to_numpy(float)).tobytes()).digest()
        original = originals.setdefault(digest, name)
        if original != name and fold(name) not in wanted:
            roles.leave_out(name, f"it equals {original} in every row")


def _with_neighbours(
    modes: list[str], flags: list[str], columns: list[str], training: pd.DataFrame
) -> list[str]:
    """Exports list failure modes side by side, and some are too rare to prove what they are.

    So the other flags in an unbroken block with several modes are modes too, unless they mostly
    come without a failure and yet foretell one, as an error code does.
    """
    block = dict(zip(columns, np.cumsum([name not in flags for name in columns]), strict=True))
    blocks = [block[name] for name in modes]
    return [
        name
        for name in flags
        if name in modes or (blocks.count(block[name]) > 1 and not _foretells(training, name))
    ]


def _foretells(training: pd.DataFrame, flag: str) -> bool:
    usual, when_set = training[LABEL].mean(), training[LABEL][training[flag] == 1].dropna()
    if when_set.sum() < _CHANCE or when_set.mean() >= 0.5:
        return False
    return bool(when_set.mean() - usual > _CHANCE * np.sqrt(usual * (1 - usual) / len(when_set)))


def conditions_in(
    table: pd.DataFrame, data: dict[str, Any], named: tuple[str, ...], signal: str | None
) -> list[str]:
    """The operating conditions that the user named, or else those that the readings show."""
    sensors, categories = [name for name in data["sensors"] if name != signal], data["categories"]
    if not named:
        rows = table[table[ACTIVE] & (table[LABEL] != 1)]
        return find_conditions(rows[sensors], rows[categories], rows[UNIT].cat.codes.to_numpy())
    found = [require(name, [*sensors, *categories], "--conditions", "an input") for name in named]
    if set(data["sensors"]) <= set(found):
        raise ForewarnError("--conditions names every sensor. Leave at least one to be watched.")
    return list(dict.fromkeys(found))


def startup_readings(table: pd.DataFrame, sensors: list[str]) -> int:
    """For how many readings after a stop some sensor is typically still unlike itself."""
    running, unit = table[RUNNING].to_numpy(), table[UNIT].cat.codes.to_numpy()
    starts = 1 + np.flatnonzero((running[:-1] == 0) & (running[1:] == 1) & (np.diff(unit) == 0))
    starts = starts[starts + 2 * _LONGEST_STARTUP < len(table)][:500]
    if len(starts) < 3:
        return 0
    values = table[sensors].to_numpy(float)
    after = values[starts[:, None] + np.arange(2 * _LONGEST_STARTUP)]
    settled = medians(after[:, _LONGEST_STARTUP:].transpose(1, 0, 2).reshape(_LONGEST_STARTUP, -1))
    offsets = (after[:, :_LONGEST_STARTUP] - settled.reshape(len(starts), 1, -1)).reshape(
        len(starts), -1
    )
    typical = np.abs(medians(offsets).reshape(_LONGEST_STARTUP, -1))
    unsettled = (typical > mean_and_scale(values[table[ACTIVE]])[1]).any(axis=1)
    return int(np.argmin(np.append(unsettled, False)))
