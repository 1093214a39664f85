"""What the data looks like: the tables behind the exploratory figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.ranking import roc_auc
from forewarn.checks.findings import Finding, Subject
from forewarn.checks.quality import label_consistency
from forewarn.checks.tally import Tally
from forewarn.core.arrays import Table, varying, weighted_sample
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import ACTIVE, LABEL, UNIT
from forewarn.features.derived import Derived
from forewarn.sources.names import require

PLOTTED_ROWS = 6_000


@dataclass(frozen=True)
class Profile:
    """What the report shows of the data."""

    rows: int
    failures: int
    machines: int
    label_consistency: float
    findings: list[Finding]
    columns: Table
    preview: Table
    mode_overlap: Table
    category_rates: Table
    sample: Table  # sensors, derived features and the label, with the failures kept
    separation: dict[str, float]  # by column, the most telling first: its ROC-AUC alone
    pairs: list[list[str]]


def profile(subject: Subject, derived: Derived, findings: list[Finding]) -> Profile:
    """Counts and extremes are of all the rows; medians and figures come from the sample."""
    table, tally, dataset = subject.sample, subject.tally, subject.dataset
    schema = dataset.schema
    usable = np.flatnonzero(table[LABEL].notna() if table[LABEL].count() else table[ACTIVE])
    rows = table.iloc[usable[weighted_sample(table[LABEL].to_numpy()[usable], PLOTTED_ROWS)[0]]]
    values, label = derived.extend(rows[schema.sensors].to_numpy(float)), rows[LABEL].to_numpy()
    sample = pd.DataFrame(values, columns=derived.columns).loc[:, varying(values)]
    separation = {name: _separation(column.to_numpy(), label) for name, column in sample.items()}
    pairs, lacking = _known_pairs(subject.settings.pairs, derived.columns)
    overlap = sorted(tally.modes_at_once.items()) if dataset.modes else []
    return Profile(
        rows=tally.rows["all"],
        failures=tally.rows["failures"] if dataset.labelled else dataset.failed_lives,
        machines=len(table[UNIT].cat.categories),
        label_consistency=label_consistency(subject),
        findings=[*lacking, *findings],
        columns=_columns(subject),
        preview=pd.concat(
            [dataset.keys(table.head()), table.head()[[*schema.categories, *schema.sensors[:12]]]],
            axis=1,
        ),
        mode_overlap=pd.DataFrame(overlap, columns=["active modes", "rows"]),
        category_rates=_category_rates(tally),
        sample=pd.DataFrame(values, columns=derived.columns).assign(**{LABEL: label}),
        separation=dict(sorted(separation.items(), key=lambda item: -item[1])),
        pairs=pairs,
    )


def _known_pairs(
    pairs: list[list[str]], columns: list[str]
) -> tuple[list[list[str]], list[Finding]]:
    """Trying a run without a derived feature must not fail over one figure."""
    known, lacking = [], []
    for pair in pairs:
        try:
            known.append([require(name, columns, "quality.pairs") for name in pair])
        except ForewarnError as error:
            lacking.append(
                Finding("pairs to plot", "warning", str(error), "That pair is left out.")
            )
    return known, lacking


def _separation(values: np.ndarray, label: np.ndarray) -> float:
    present = ~np.isnan(values)
    area = np.nan_to_num(roc_auc(label[present], values[present]), nan=0.5)
    return float(max(area, 1 - area))


def _columns(subject: Subject) -> pd.DataFrame:
    dataset, tally, schema = subject.dataset, subject.tally, subject.dataset.schema
    roles = {
        "identifier": schema.identifiers,
        "category": schema.categories,
        "sensor": schema.sensors,
        "failure mode": dataset.modes,
    }
    described = []
    for role, names in roles.items():
        for name in names:
            row: dict[str, object] = {"column": name}
            row |= {"unit": schema.units.get(name, "")} if schema.units else {}
            row |= {"role": role, "missing": tally.missing[name]}
            if role == "sensor" and subject.sample[name].count():
                middle = subject.sample[name].median()
                row |= {"min": tally.lowest[name], "median": middle, "max": tally.highest[name]}
            described.append(row)
    return pd.DataFrame(described)


def _category_rates(tally: Tally) -> pd.DataFrame:
    rates = [
        (*category, rows, tally.failed[category] / rows)
        for category, rows in tally.labelled.items()
        if rows
    ]
    return pd.DataFrame(rates, columns=["column", "category", "rows", "failure rate"])
