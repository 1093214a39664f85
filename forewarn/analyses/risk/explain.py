"""What the frozen model relies on, and where it errs. Nothing here feeds back into it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.events import Counts
from forewarn.alarms.ranking import average_precision
from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.risk import params
from forewarn.analyses.risk.features import Features
from forewarn.analyses.risk.held_out import HeldOut
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.training import feature_matrix, labelled_rows
from forewarn.core import parallel
from forewarn.core.arrays import Array, Table, beside, weighted_sample
from forewarn.dataset.dataset import Dataset
from forewarn.models.predictors import first_rule

_MOST_SHUFFLED = 30
_MOST_ERRORS = 1_000
_MOST_SHOWN = 12


@dataclass(frozen=True)
class Explanation:
    importance: Table
    rules: Table
    slices: Table
    modes: Table
    missed: Table
    false_alarms: Table
    profiles: Table
    shuffled_rows: int


def _test_features(data: PreparedData, table: pd.DataFrame, features: Features) -> Array:
    return feature_matrix(data, table, features, labelled_rows(data, table, "test"))


def explain(
    test: HeldOut, data: PreparedData, model: RiskModel, settings: params.Explain
) -> Explanation:
    """Importances, rules, slices and errors on the test rows."""
    dataset, matrix = (
        data.dataset,
        np.vstack([*data.map(_test_features, model.features, "features")]),
    )
    importance = _importance(test, matrix, model, settings)
    readings = _readings(test, matrix, model)
    outcome = np.array(["healthy, quiet", "false alarm", "missed", "caught"])[
        2 * (test.label == 1) + test.outcomes.on
    ]
    profiles = readings.select_dtypes("number").groupby(outcome).median()
    return Explanation(
        importance=importance,
        rules=_rules(test, matrix, model),
        slices=_slices(test, dataset),
        modes=_modes(test, dataset),
        missed=_errors(test, dataset, readings, test.outcomes.missed),
        false_alarms=_errors(test, dataset, readings, test.outcomes.false_alarm),
        profiles=profiles.rename_axis("outcome").reset_index(allow_duplicates=True),
        shuffled_rows=min(len(test.rows), settings.max_rows),
    )


def _shuffled_precisions(
    shared: tuple[RiskModel, Array, Array, Array, int], column: int
) -> list[float]:
    model, features, label, weight, repeats = shared
    rng, shuffled = np.random.default_rng(column), features.copy()
    precisions = []
    for _ in range(repeats):
        shuffled[:, column] = rng.choice(features[:, column], len(label), p=weight / weight.sum())
        precisions.append(average_precision(label, model.full.predictor.scores(shuffled), weight))
    return precisions


def _importance(
    test: HeldOut, matrix: Array, model: RiskModel, settings: params.Explain
) -> pd.DataFrame:
    """Average precision lost when an input is drawn at random, beside the model's own measure."""
    rows, weight = weighted_sample(test.label, settings.max_rows)
    features, label, native = matrix[rows], test.label[rows], model.full.importance
    columns = np.argsort(-native, kind="stable")[:_MOST_SHUFFLED].tolist()
    intact = average_precision(label, model.full.predictor.scores(features), weight)
    shared = model, features, label, weight, settings.repeats
    lost = intact - np.array(
        list(parallel.each(_shuffled_precisions, columns, shared, "inputs shuffled"))
    )
    table = {
        "input": [model.features.names[column] for column in columns],
        "permutation": lost.mean(axis=1),
        "spread": lost.std(axis=1),
        "native": native[columns],
    }
    return pd.DataFrame(table).sort_values(
        "permutation", ascending=False, kind="stable", ignore_index=True
    )


def _readings(test: HeldOut, matrix: Array, model: RiskModel) -> pd.DataFrame:
    """The categories, and the readings that matter most."""
    features = model.features
    weight = (
        pd.Series(model.full.importance)
        .groupby([feature.source for feature in features.described])
        .sum()
    )
    shown = set(weight[features.derived.columns].nlargest(_MOST_SHOWN).index)
    numbers = {
        name: matrix[:, at] for at, name in enumerate(features.derived.columns) if name in shown
    }
    return test.rows[list(features.levels)].join(pd.DataFrame(numbers))


def _errors(test: HeldOut, dataset: Dataset, readings: pd.DataFrame, marked: Array) -> pd.DataFrame:
    """The marked rows, the riskiest first."""
    at = np.flatnonzero(marked)
    at = at[np.argsort(-test.risk[at], kind="stable")][:_MOST_ERRORS]
    rows = test.rows.iloc[at]
    found = dataset.keys(rows).assign(risk=test.risk[at])
    if (flagged := rows[dataset.modes].to_numpy() == 1).any():
        found["modes"] = [", ".join(np.compress(own, dataset.modes)) for own in flagged]
    return beside(found, readings.iloc[at])


def _rules(test: HeldOut, matrix: Array, model: RiskModel) -> pd.DataFrame:
    rules = model.full.predictor.rules
    met = first_rule(rules, matrix)
    return pd.DataFrame(
        {
            "rule": rule.text(model.features.described),
            "support": round(rule.rows),
            "precision": rule.failures / rule.rows,
            "test support": int((met == number).sum()),
            "test precision": pd.Series(test.label[met == number]).mean(),
        }
        for number, rule in enumerate(rules)
    )


def _counts(test: HeldOut, rows: Array) -> Counts:
    outcomes = test.outcomes
    return Counts(
        *(
            int(marks[rows].sum())
            for marks in (outcomes.caught, outcomes.missed, outcomes.false_alarm)
        )
    )


def _slices(test: HeldOut, dataset: Dataset) -> pd.DataFrame:
    slices = []
    for name in dataset.schema.categories:
        for level, rows in test.rows.groupby(name, observed=True).indices.items():
            counts = _counts(test, rows)
            slices.append(
                {
                    "slice": f"{name} = {level}",
                    "rows": len(rows),
                    "failures": counts.failures,
                    "failure rate": test.label[rows].mean(),
                    "recall": counts.recall,
                    "precision": counts.precision
                    if counts.caught + counts.false_alarms
                    else np.nan,
                    "average precision": average_precision(test.label[rows], test.risk[rows]),
                }
            )
    return pd.DataFrame(slices)


def _modes(test: HeldOut, dataset: Dataset) -> pd.DataFrame:
    flagged = {mode: test.outcomes.on[test.rows[mode] == 1] for mode in dataset.modes}
    return pd.DataFrame(
        {
            "mode": mode,
            "cases": len(on),
            "caught": int(on.sum()),
            "recall": pd.Series(on, dtype=float).mean(),
        }
        for mode, on in flagged.items()
    )
