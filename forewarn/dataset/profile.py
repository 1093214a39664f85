"""What the data looks like: the tables behind the exploratory figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.ranking import roc_auc
from forewarn.core.arrays import Table, varying, weighted_sample
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import ACTIVE, LABEL, UNIT, Dataset, count_failures
from forewarn.dataset.findings import Finding
from forewarn.dataset.quality import label_consistency
from forewarn.features.derived import Derived
from forewarn.sources.names import require

PLOTTED_ROWS = 6_000


@dataclass(frozen=True)
class Profile:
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


def profile(
    table: pd.DataFrame,
    dataset: Dataset,
    derived: Derived,
    pairs: list[list[str]],
    findings: list[Finding],
) -> Profile:
    schema = dataset.schema
    usable = np.flatnonzero(table[LABEL].notna() if table[LABEL].count() else table[ACTIVE])
    rows = table.iloc[usable[weighted_sample(table[LABEL].to_numpy()[usable], PLOTTED_ROWS)[0]]]
    values, label = derived.extend(rows[schema.sensors].to_numpy(float)), rows[LABEL].to_numpy()
    sample = pd.DataFrame(values, columns=derived.columns).loc[:, varying(values)]
    separation = {name: _separation(column.to_numpy(), label) for name, column in sample.items()}
    pairs, lacking = _known_pairs(pairs, derived.columns)
    overlap = table[dataset.modes].sum(axis=1).astype(int).value_counts().sort_index()
    return Profile(
        rows=len(table),
        failures=count_failures(table, dataset),
        machines=len(table[UNIT].cat.categories),
        label_consistency=label_consistency(table, dataset),
        findings=[*lacking, *findings],
        columns=_columns(table, dataset),
        preview=pd.concat(
            [dataset.keys(table.head()), table.head()[[*schema.categories, *schema.sensors[:12]]]],
            axis=1,
        ),
        mode_overlap=overlap.rename_axis("active modes")
        .reset_index(name="rows")
        .head(99 if dataset.modes else 0),
        category_rates=_category_rates(table, schema.categories if table[LABEL].count() else []),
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


def _columns(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    schema = dataset.schema
    roles = {
        "identifier": schema.identifiers,
        "category": schema.categories,
        "sensor": schema.sensors,
        "failure mode": dataset.modes,
    }
    described = []
    for role, names in roles.items():
        for name in names:
            column = table[name]
            numbers = (
                {"min": column.min(), "median": column.median(), "max": column.max()}
                if role == "sensor" and column.count()
                else {}
            )
            unit = {"unit": schema.units.get(name, "")} if schema.units else {}
            described.append(
                {
                    "column": name,
                    **unit,
                    "role": role,
                    "missing": int(column.isna().sum()),
                    **numbers,
                }
            )
    return pd.DataFrame(described)


def _category_rates(table: pd.DataFrame, categories: list[str]) -> pd.DataFrame:
    rates = [
        (name, str(level), int(labels.count()), labels.mean())
        for name in categories
        for level, labels in table.groupby(name, observed=True)[LABEL]
    ]
    return pd.DataFrame(rates, columns=["column", "category", "rows", "failure rate"])
