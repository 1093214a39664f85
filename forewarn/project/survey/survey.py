"""From the user's files and hints to params that run, and an account of each choice."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, mean_and_scale, medians, varying
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Data, Label, Log, Params, Read
from forewarn.dataset.dataset import ACTIVE, LABEL, RUNNING, UNIT, Dataset, count_failures
from forewarn.dataset.failure_log import read_logs
from forewarn.dataset.ingest import ingest
from forewarn.dataset.leaks import find_leaks
from forewarn.dataset.splitting import LEAST_ROWS, LEAST_TRAINING_FAILURES
from forewarn.features.find_conditions import find_conditions
from forewarn.project.params_file import parse_params
from forewarn.project.survey.columns import Column
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.historian import long_form
from forewarn.project.survey.log import kind_of, survey_log
from forewarn.project.survey.roles import RoleFinder, Roles
from forewarn.project.survey.tables import described_in, survey_tables, tables_account
from forewarn.sources.cells import Cells
from forewarn.sources.files import joined, read_cells, tables_in
from forewarn.sources.names import listed, require

_SAMPLED_ROWS = 300_000
_SAMPLED_FILES = 60
_LONGEST_STARTUP = 60
_RARE = 0.05


@dataclass(frozen=True)
class Survey:
    params: Params
    notes: dict[str, str]  # comments for params.yaml
    lines: list[str]


def survey(hints: Hints, places: dict[Path, str]) -> Survey:
    """`places` says what each of the hints' paths is called in the project."""
    _require_consistent(hints)
    assert hints.data
    roles = _roles(hints.data, hints)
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
    table, dataset, intake = ingest(params.data, params.label, params.read, params.log)
    if len(table) < LEAST_ROWS:
        raise ForewarnError(
            f"{hints.data} has {len(table)} rows, and {LEAST_ROWS} are the least. "
            "Give the readings."
        )
    _leave_out_unfit(table, dataset, roles, params.forecast.signal)
    data["conditions"] = _conditions(table, data, hints.conditions, params.forecast.signal)
    roles.taken |= dict.fromkeys(data["conditions"], "operating condition")
    data["startup"] = _startup(table, data["sensors"]) if params.data.running else 0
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
    return Survey(params, notes, _account(roles, params, table, dataset, intake.unmatched))


def _require_consistent(hints: Hints) -> None:
    timed = hints.failures or hints.run_to_failure
    if timed and not hints.horizon:
        raise ForewarnError("Add --horizon: how far ahead to warn, such as 24h or 30 (cycles).")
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


def _sample(path: Path, read: Read) -> tuple[Cells, Array]:
    """The first rows of the first files, and the file that each is from."""
    files = tables_in(path)[:_SAMPLED_FILES]
    pieces = [next(read_cells(path, read, None, [file])) for file in files]
    pieces = [own.take(np.arange(min(len(own), _SAMPLED_ROWS // len(files)))) for own in pieces]
    cells = joined(pieces)
    for name in pieces[0].columns.keys() - cells.columns.keys() if len(cells.columns) < 2 else []:
        for piece in pieces:
            piece[name]  # names the file that is not like the others
    if not len(cells):
        raise ForewarnError(f"{path} has a header but no rows. Export it again.")
    return replace(cells, source=str(path)), np.repeat(range(len(pieces)), list(map(len, pieces)))


def _roles(path: Path, hints: Hints) -> Roles:
    read = Read.model_validate({"decimal": hints.decimal, "day_first": hints.day_first})
    cells, file = _sample(path, read)
    columns = [Column(cells, name, read) for name in cells.columns]
    roles = Roles(
        {"path": str(path), "sensors": [], "categories": [], "identifiers": [], "modes": []}
    )
    if found := long_form(columns, path, hints, read):
        cells, schema = found
        read, file = schema.read, np.zeros(len(cells), int)
        hints = replace(hints, unit=schema.unit, time=schema.time)
        columns = [Column(cells, name, read) for name in cells.columns]
    elif all(name == f"column {at}" for at, name in enumerate(cells.columns, 1)):
        read = read.model_copy(update={"header": list(cells.columns)})
    roles.read = read.model_dump()
    RoleFinder(columns, file, hints, roles).find()
    roles.taken = {name: roles.taken[name] for name in cells.columns}
    return roles


def _one_or_many(paths: list[str]) -> str | list[str] | None:
    return paths[0] if len(paths) == 1 else paths or None


def _other_tables(hints: Hints, roles: Roles) -> dict[str, Any]:
    """The log and tables sections of the params."""
    if "time" not in roles.data and (hints.failures or hints.events or hints.repairs):
        raise ForewarnError("A log needs the time of each reading. Name its column with --time.")
    data = Data.model_validate(
        roles.data | {"sensors": roles.data["sensors"][:1], "categories": []}
    )
    table, dataset, _ = ingest(data, Label(), Read.model_validate(roles.read), Log())
    schema, machines = dataset.schema, list(table[UNIT].cat.categories)
    sections = {"tables": survey_tables(hints, schema, machines)}
    if hints.failures:
        sections["log"] = survey_log(read_logs(hints.failures, schema), schema, machines)
    return sections


def _leave_out_unfit(
    table: pd.DataFrame, dataset: Dataset, roles: Roles, signal: str | None
) -> None:
    """Inputs that give the label away. One that never changes stays: it may detect leaks."""
    data = roles.data
    inputs = [name for name in [*data["sensors"], *data["categories"]] if name != signal]
    leaks = find_leaks(table, dataset, inputs)
    rare = [
        name
        for name in data["sensors"]
        if table[name].dropna().isin((0, 1)).all()
        and 0 < table[name].mean() < max(_RARE, table[LABEL].mean())
    ]
    modes = [name for name in rare if "only at failures" in leaks.get(name, "")]
    # Beside several failure modes, a flag as rare is another, even if the label ignores it.
    data["modes"] = rare if len(modes) > 1 else modes
    for name in inputs:
        if name in data["modes"]:
            roles.leave_out(name, "a failure mode, used only to explain results")
        elif name in leaks:
            roles.leave_out(name, f"it gives the label away, as {leaks[name]}")
        elif name in data["sensors"] and not varying(table[name].to_numpy()):
            roles.taken[name] = "sensor (it never changes here, so any change will alarm)"
    if not varying(table[data["sensors"]].to_numpy(float)).any():
        for name in list(data["sensors"]):
            roles.leave_out(name, "it never changes")
        reasons = listed(f"{name} ({why})" for name, why in roles.left_out.items())
        raise ForewarnError(f"No sensor is left to learn from: {reasons}. Export more columns.")


def _conditions(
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


def _startup(table: pd.DataFrame, sensors: list[str]) -> int:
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


def _account(
    roles: Roles, params: Params, table: pd.DataFrame, dataset: Dataset, unmatched: list[str]
) -> list[str]:
    machines, width = len(table[UNIT].cat.categories), max(map(len, roles.taken))
    kind = (
        f"readings of {machines:,} machine(s) or run(s)" if dataset.schema.series else "snapshots"
    )
    lines = [
        f"{len(table):,} {kind}:",
        *(f"  {name:<{width}}  {role}" for name, role in roles.taken.items()),
    ]
    data, read, log = params.data, params.read, params.log
    if read.tag:
        held = f"; logged on change: {listed(read.on_change)}" if read.on_change else ""
        lines.append(
            f"Long form, on a grid of {read.step}, values valid for {read.max_carry}{held}."
        )
    if read.quality:
        lines.append(f"A value is missing unless its '{read.quality}' is {listed(read.good)}.")
    if data.running:
        starting = f", except {data.startup} readings after each stop" * bool(data.startup)
        lines.append(f"A machine counts as running while {data.running}{starting}.")
    if data.conditions:
        lines.append(
            f"Each sensor is judged against what it should read given {listed(data.conditions)}. "
            "If a fault would show only there, take it out of data.conditions."
        )
    if params.label.log:
        kinds = {"failures": log.failures, "planned work": log.repairs, "ignored": log.ignored}
        said = "; ".join(f"{name}: {listed(words)}" for name, words in kinds.items() if words)
        lines.append(f"The log's time is '{log.time}'. Its entries: {said or 'all are failures'}.")
        if log.component:
            lines.append(f"Its '{log.component}' says what failed, which is predicted too.")
        if guessed := [word for word in log.failures if kind_of(word) is None]:
            lines.append(
                f"CHECK: {listed(guessed)} may not be failures. If not, move them from "
                "log.failures to log.repairs or log.ignored in params.yaml."
            )
    lines += tables_account(params.tables)
    if unmatched:
        lines.append(f"The log names machines that the data lacks: {listed(unmatched)}.")
    failures = count_failures(table, dataset)
    risk = (
        f"from {failures:,} failures"
        if dataset.labelled
        else "no, as there are no labels (--target, --failures)"
    )
    if dataset.labelled and failures <= LEAST_TRAINING_FAILURES:
        risk = "no, as there are too few failures"
    forecast = params.forecast.signal or "no, as no signal is named (--signal, --limit)"
    return [
        *lines,
        "Analyses:",
        f"  failure risk    {risk}",
        "  health monitor  yes",
        "  sensor map      yes",
        f"  early warning   {forecast}",
    ]
