"""From the user's files and hints to params that run, and an account of each choice."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from forewarn.checks.tally import blank_sentinels
from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Data, Label, Log, Params, Read
from forewarn.dataset.dataset import IN_TEST_FILE, UNIT, Dataset
from forewarn.dataset.failure_log import read_logs
from forewarn.dataset.ingest import ingest
from forewarn.dataset.splitting import LEAST_ROWS, make_split
from forewarn.project.params_file import parse_params
from forewarn.project.survey.account import account
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.inputs import (
    conditions_in,
    leave_out_copies,
    leave_out_leaks,
    startup_readings,
)
from forewarn.project.survey.log import survey_log
from forewarn.project.survey.roles import Roles
from forewarn.project.survey.sample import find_roles
from forewarn.project.survey.tables import described_in, survey_tables
from forewarn.sources.files import tables_in
from forewarn.sources.names import require


@dataclass(frozen=True)
class Survey:
    """What `init` writes, and what it says."""

    params: Params
    notes: dict[str, str]  # comments for params.yaml
    lines: list[str]


def survey(hints: Hints, places: dict[Path, str]) -> Survey:
    """`places` says what each of the hints' paths is called in the project."""
    _require_consistent(hints)
    assert hints.data
    roles = find_roles(hints.data, hints)
    data, tree = roles.data, dict[str, Any](data=roles.data, label=roles.label, read=roles.read)
    data["test"] = hints.test and str(hints.test)
    if hints.signal:
        signal = require(hints.signal, data["sensors"], "--signal")
        tree["forecast"] = {"signal": signal, "limit": hints.limit}
        data |= {"series": True}
    if hints.failures or hints.events or hints.repairs or hints.machines:
        tree |= _other_tables(hints, roles)
    horizon = int(hints.horizon) if hints.horizon and hints.horizon.isdigit() else hints.horizon
    roles.label |= {
        "log": _one_or_many([str(path) for path in hints.failures]),
        "run_to_failure": hints.run_to_failure,
        "test_remaining": hints.test_remaining and str(hints.test_remaining),
        "horizon": horizon,
    }
    params = parse_params(tree, "The options")
    table, dataset, intake = ingest(
        params.data,
        params.label,
        params.read,
        params.log,
        tables=params.tables,
        most_cells=limits.SURVEYED_CELLS,
    )
    if len(table) < LEAST_ROWS:
        raise ForewarnError(
            f"{hints.data} has {len(table)} rows, and {LEAST_ROWS} are the least. "
            "Give the readings."
        )
    training = _training_rows(table, dataset, params)
    blank_sentinels(training, data["sensors"])
    for (sensor, code), count in blank_sentinels(table, data["sensors"]).items():
        intake.statuses.setdefault(sensor, Counter())[f"{code:g}"] += count
    leave_out_leaks(training, dataset, roles, params.forecast.signal)
    leave_out_copies(table, roles, [*hints.conditions, *filter(None, [params.forecast.signal])])
    data["conditions"] = conditions_in(training, data, hints.conditions, params.forecast.signal)
    roles.taken |= dict.fromkeys(data["conditions"], "operating condition")
    data["startup"] = startup_readings(table, data["sensors"]) if params.data.running else 0
    data |= {"path": places[hints.data], "test": hints.test and places[hints.test]}
    roles.label["log"] = _one_or_many([places[path] for path in hints.failures])
    for described in described_in(tree.get("tables", {})):
        described["path"] = places[Path(described["path"])]
    roles.label["test_remaining"] = hints.test_remaining and places[hints.test_remaining]
    tree["report"] = {"title": f"Predictive maintenance: {Path(data['path']).name}"}
    params = parse_params(tree, "The options")
    left_out = "; ".join(
        f"{name} ({why})" for name, why in roles.left_out.items() if name not in data["modes"]
    )
    notes = {"data.sensors": f"numeric inputs. Left out: {left_out}"} if left_out else {}
    return Survey(params, notes, account(roles, params, table, dataset, intake))


def _require_consistent(hints: Hints) -> None:
    if sum(map(bool, (hints.failures, hints.run_to_failure, hints.target))) > 1:
        raise ForewarnError("Give only one of --target, --failures and --run-to-failure.")
    if bool(hints.signal) != (hints.limit is not None):
        raise ForewarnError("--signal and --limit go together. Give both.")
    if hints.data and hints.data.is_dir():
        inside = {file.resolve() for file in tables_in(hints.data)}
        for _, other in hints.other_files:
            if other.resolve() in inside:
                raise ForewarnError(
                    f"{other} lies among the readings in {hints.data}. Move it out."
                )


def _one_or_many(paths: list[str]) -> str | list[str] | None:
    return paths[0] if len(paths) == 1 else paths or None


def _other_tables(hints: Hints, roles: Roles) -> dict[str, Any]:
    """The log and tables sections of the params."""
    if "time" not in roles.data and (hints.failures or hints.events or hints.repairs):
        raise ForewarnError("A log needs the time of each reading. Name its column with --time.")
    data = Data.model_validate(
        roles.data | {"sensors": roles.data["sensors"][:1], "categories": []}
    )
    table, dataset, _ = ingest(
        data, Label(), Read.model_validate(roles.read), Log(), most_cells=limits.SURVEYED_CELLS
    )
    schema, machines = dataset.schema, list(table[UNIT].cat.categories)
    sections = {"tables": survey_tables(hints, schema, machines)}
    if hints.failures:
        sections["log"] = survey_log(read_logs(hints.failures, schema), schema, machines)
    return sections


def _training_rows(table: pd.DataFrame, dataset: Dataset, params: Params) -> pd.DataFrame:
    """The rows that the default split trains on: no choice may see a test row's label."""
    if not dataset.labelled:
        return table[~table[IN_TEST_FILE]]
    window = dataset.schema.clock.readings(params.history.window, "history.window")
    try:
        return table[make_split(table, dataset, params.split, window).sides(table).train]
    except ForewarnError:  # too little data for a split, which that stage will explain
        return table[~table[IN_TEST_FILE]]
