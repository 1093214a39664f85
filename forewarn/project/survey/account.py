"""What `init` tells the user: first what it will not use, then what it took everything for."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.checks.findings import counted
from forewarn.core.params import Log, Params
from forewarn.dataset.dataset import ACTIVE, LABEL, LEFT, UNIT, Dataset, count_failures
from forewarn.dataset.failure_log import LOOSE_MATCH, WITHOUT_KIND
from forewarn.dataset.intake import Intake
from forewarn.dataset.labels import UNSEEN
from forewarn.dataset.splitting import LEAST_TRAINING_FAILURES
from forewarn.project.survey.log import kind_of
from forewarn.project.survey.roles import Roles
from forewarn.project.survey.tables import tables_account
from forewarn.sources.names import listed

_MOST_LISTED_COLUMNS = 20
_LOST_ENTRIES = {
    "unknown machines": "of a machine that the readings lack",
    "entries without a time": "without a time",
    WITHOUT_KIND: "without a kind",
}


def account(
    roles: Roles, params: Params, table: pd.DataFrame, dataset: Dataset, intake: Intake
) -> list[str]:
    """The lines to print."""
    machines = len(table[UNIT].cat.categories)
    kind = "snapshots"
    if dataset.schema.series:
        kind = (
            f"readings of {machines:,} machines or runs"
            if machines > 1
            else "readings of one machine"
        )
    said = []
    if intake.sampled:
        said = ["The data is large, so only its start was surveyed, and counted below."]
        # The rest of the log is about the rest of the data.
        log = Counter({WITHOUT_KIND: intake.log[WITHOUT_KIND]})
        intake = replace(intake, log=log, unmatched=[])
    return [
        *said,
        *_not_used(table, dataset, intake),
        f"{len(table):,} {kind}:",
        *_columns(roles.taken),
        *roles.remarks,
        *([f"In some files, {listed(intake.remarks)}."] if intake.remarks else []),
        *_reading(params, dataset),
        *(_log(params.log, intake) if params.label.log else []),
        *tables_account(params.tables),
        *_analyses(params, _failures(table, dataset), dataset, intake.sampled),
    ]


def _not_used(table: pd.DataFrame, dataset: Dataset, intake: Intake) -> list[str]:
    active, rows = table[ACTIVE], dict(intake.set_aside)
    total = len(table) + sum(rows.values())
    rows["while stopped or starting (data.running)"] = int((~active).sum())
    if dataset.horizon:
        rows["in downtime"] = int((active & table[LEFT].isna()).sum())
    elif dataset.labelled:
        rows["without a usable label"] = int((active & table[LABEL].isna()).sum())
    lines = ["Every row is used."]
    if lost := sum(rows.values()):
        share = f"{lost:,} of {total:,} rows ({lost / total:.1%})"
        lines = [f"Not used: {share}: {counted(rows, '{count:,} {name}')}."]
    if entries := counted(
        {why: intake.log[key] for key, why in _LOST_ENTRIES.items()}, "{count:,} {name}"
    ):
        lines.append(f"Entries of the log that are not used: {entries}.")
    if unseen := intake.log[UNSEEN]:
        lines.append(f"Not used: {unseen:,} {UNSEEN}.")
    if cells := sum(words.total() for words in intake.statuses.values()):
        words = dict.fromkeys(word for words in intake.statuses.values() for word in words)
        lines.append(f"{cells:,} cells are read as missing: {listed(words, 4)}.")
    return lines


def _columns(taken: dict[str, str]) -> list[str]:
    """A line for each column or, in a wide table, for each role."""
    if len(taken) <= _MOST_LISTED_COLUMNS:
        width = max(map(len, taken))
        return [f"  {name:<{width}}  {role}" for name, role in taken.items()]
    by_role = defaultdict(list)
    for name, role in taken.items():
        by_role["quality codes" if role.startswith("quality of") else role].append(name)
    return [f"  {listed(names)}: {role}" for role, names in by_role.items()]


def _reading(params: Params, dataset: Dataset) -> list[str]:
    data, read, schema = params.data, params.read, dataset.schema
    part, lines = "sheet" if schema.per_sheet else "file", []
    if read.files == "tags":
        lines.append("The sensors each come with their own times, and are joined by time.")
    elif schema.read.files == "periods":
        lines.append(f"The {part}s are periods of one history (if not, set read.files: machines).")
    elif schema.per_file:
        lines.append(f"Each {part} is one machine or run (if not, set read.files: periods).")
    if read.spread_times:
        lines.append(
            "The times have lost their seconds, or their fractions. Rows that share one are "
            f"spread evenly in the file's order, {schema.clock.say(schema.clock.step)} apart."
        )
    if read.tag:
        held = f"; logged on change: {listed(read.on_change)}" if read.on_change else ""
        lines.append(
            f"Long form, on a grid of {read.step}, values valid for {read.max_carry}{held}."
        )
    if read.quality or read.quality_of:
        also = f", or is {listed(read.good)} (CHECK: read.good)" if read.good else ""
        lines.append(f"A value counts if its quality code is empty or good in OPC{also}.")
    if data.running:
        first = "reading" if data.startup == 1 else f"{data.startup} readings"
        starting = f", except the first {first} after each stop" if data.startup else ""
        lines.append(f"A machine counts as running while {data.running}{starting}.")
    if data.conditions:
        lines.append(
            f"Each sensor is judged against what it should read given {listed(data.conditions)}. "
            "If a fault would show only there, take it out of data.conditions."
        )
    return lines


def _log(log: Log, intake: Intake) -> list[str]:
    kinds = {"failures": log.failures, "planned work": log.repairs, "ignored": log.ignored}
    said = "; ".join(f"{name}: {listed(words)}" for name, words in kinds.items() if words)
    lines = [f"The log's time is '{log.time}'. Its entries: {said or 'all are failures'}."]
    if log.component:
        lines.append(f"Its '{log.component}' says what failed, which is predicted too.")
    if guessed := [word for word in log.failures if kind_of(word) is None]:
        lines.append(
            f"CHECK: {listed(guessed)} may not be failures. If not, move them from "
            "log.failures to log.repairs or log.ignored in params.yaml."
        )
    if intake.log[WITHOUT_KIND]:
        lines.append("CHECK: if the entries without a kind are failures, add '' to log.failures.")
    if loose := [name for name in intake.log if name.startswith(LOOSE_MATCH)]:
        lines.append(f"Spelled differently: {listed(loose)}.")
    if intake.unmatched:
        lines.append(f"The log names machines that the data lacks: {listed(intake.unmatched)}.")
    return lines


def _failures(table: pd.DataFrame, dataset: Dataset) -> int:
    """In a series, a stretch of failed rows is one failure."""
    if dataset.horizon or not dataset.schema.series:
        return count_failures(table, dataset)
    known = table[[UNIT, LABEL]].dropna()
    before = known.groupby(UNIT, observed=True)[LABEL].shift()
    return int(np.sum((known[LABEL] == 1) & (before != 1)))


def _analyses(params: Params, failures: int, dataset: Dataset, sampled: bool) -> list[str]:
    risk = f"from {failures:,} failures"
    if not dataset.labelled and dataset.failed_lives:
        risk = "no, as nothing says how far ahead to warn (--horizon)"
    elif not dataset.labelled:
        risk = "no, as there are no labels (--target, --failures)"
    elif sampled:
        risk = "if the data has enough failures"
    elif failures <= LEAST_TRAINING_FAILURES:
        risk = f"hardly: {failures} failures are too few"
    remaining = "no, as no machine's history ends in a failure"
    if sampled and (dataset.horizon or params.label.log):
        remaining = "if the data has enough failures"
    elif dataset.failed_lives:
        remaining = f"from {dataset.failed_lives:,} failures"
    forecast = params.forecast.signal or "no, as no signal is named (--signal, --limit)"
    return [
        "Analyses:",
        f"  failure risk    {risk}",
        f"  remaining life  {remaining}",
        "  health monitor  yes",
        "  sensor map      yes",
        f"  early warning   {forecast}",
    ]
