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
from forewarn.analyses.risk.training import feature_matrix
from forewarn.core import parallel
from forewarn.core.arrays import Array, Table, beside, evenly, weighted_sample
from forewarn.dataset.dataset import Dataset
from forewarn.models.predictors import first_rule

_MOST_SHUFFLED = 20
_MOST_ERRORS = 1_000
_MOST_SHOWN = 12
_MOST_CELLS = 10_000_000  # rows × features behind the profiles and the rules' test figures


@dataclass(frozen=True)
class Explanation:
    """Each table is empty where it does not apply."""

    importance: Table
    rules: Table
    slices: Table
    modes: Table
    missed: Table
    false_alarms: Table
    profiles: Table
    shuffled_rows: int


def _test_features(
    data: PreparedData, table: pd.DataFrame, shared: tuple[Features, Array]
) -> Array:
    features, index = shared
    return feature_matrix(data, table, features, table.index.isin(index))


def explain(
    test: HeldOut, data: PreparedData, model: RiskModel, settings: params.Explain
) -> Explanation:
    """Importances, rules, slices and errors on the test rows."""
    dataset, outcomes = data.dataset, test.outcomes
    # Features are computed again only for the rows that are looked at.
    shuffled, weight = weighted_sample(test.label, settings.max_rows)
    profiled = evenly(len(test.rows), _MOST_CELLS // len(model.features.described))
    missed, false = (_riskiest(test, marks) for marks in (outcomes.missed, outcomes.false_alarm))
    needed = np.unique(np.concatenate([shuffled, profiled, missed, false]))
    shared = model.features, test.rows.index.to_numpy()[needed]
    matrix = np.vstack([*data.map(_test_features, shared, "features")])

    def features_of(rows: Array) -> Array:
        return matrix[np.searchsorted(needed, rows)]

    def readings_of(rows: Array) -> pd.DataFrame:
        return _readings(test.rows.iloc[rows], features_of(rows), model)

    names = np.array(["healthy, quiet", "false alarm", "missed", "caught"])
    outcome = names[2 * (test.label == 1) + outcomes.on][profiled]
    profiles = readings_of(profiled).select_dtypes("number").groupby(outcome).median()
    return Explanation(
        importance=_importance(
            features_of(shuffled), test.label[shuffled], weight, model, settings
        ),
        rules=_rules(features_of(profiled), test.label[profiled], model),
        slices=_slices(test, dataset),
        modes=_modes(test, dataset),
        missed=_errors(test, dataset, missed, readings_of(missed)),
        false_alarms=_errors(test, dataset, false, readings_of(false)),
        profiles=profiles.rename_axis("outcome").reset_index(allow_duplicates=True),
        shuffled_rows=len(shuffled),
    )


def _shuffled_precisions(
    shared: tuple[RiskModel, Array, Array, Array, int], columns: Array
) -> list[float]:
    model, features, label, weight, repeats = shared
    rng, shuffled = np.random.default_rng(columns[0]), features.copy()
    precisions = []
    for _ in range(repeats):
        drawn = rng.choice(len(label), len(label), p=weight / weight.sum())
        shuffled[:, columns] = features[np.ix_(drawn, columns)]
        precisions.append(average_precision(label, model.full.predictor.scores(shuffled), weight))
    return precisions


def _importance(
    features: Array, label: Array, weight: Array, model: RiskModel, settings: params.Explain
) -> pd.DataFrame:
    """Average precision lost when an input is drawn at random, beside the model's own measure.

    A sensor is drawn together with its level and trends, which would otherwise stand in for it.
    """
    sources = model.features.sources
    native = pd.Series({name: model.full.importance[at].sum() for name, at in sources.items()})
    native = native.nlargest(_MOST_SHUFFLED)
    columns = [sources[name] for name in native.index]
    intact = average_precision(label, model.full.predictor.scores(features), weight)
    shared = model, features, label, weight, settings.repeats
    lost = intact - np.array(
        list(parallel.each(_shuffled_precisions, columns, shared, "inputs shuffled"))
    )
    table = {
        "input": native.index,
        "permutation": lost.mean(axis=1),
        "spread": lost.std(axis=1),
        "native": native.to_numpy(),
    }
    return pd.DataFrame(table).sort_values(
        "permutation", ascending=False, kind="stable", ignore_index=True
    )


def _readings(rows: pd.DataFrame, matrix: Array, model: RiskModel) -> pd.DataFrame:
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
    return rows[list(features.levels)].reset_index(drop=True).join(pd.DataFrame(numbers))


def _riskiest(test: HeldOut, marked: Array) -> Array:
    at = np.flatnonzero(marked)
    return at[np.argsort(-test.risk[at], kind="stable")][:_MOST_ERRORS]


def _errors(test: HeldOut, dataset: Dataset, at: Array, readings: pd.DataFrame) -> pd.DataFrame:
    rows = test.rows.iloc[at]
    found = dataset.keys(rows).assign(risk=test.risk[at])
    if (flagged := rows[dataset.modes].to_numpy() == 1).any():
        found["modes"] = [", ".join(np.compress(flags, dataset.modes)) for flags in flagged]
    return beside(found, readings)


def _rules(matrix: Array, label: Array, model: RiskModel) -> pd.DataFrame:
    rules = model.full.predictor.rules
    met = first_rule(rules, matrix)
    return pd.DataFrame(
        {
            "rule": rule.text(model.features.described),
            "support": round(rule.rows),
            "precision": rule.failures / rule.rows,
            "test support": int((met == number).sum()),
            "test precision": pd.Series(label[met == number]).mean(),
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
