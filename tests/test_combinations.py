"""The search for combinations of sensors finds physics, and nothing in noise."""

import numpy as np
import pytest

from forewarn.dataset.split import Folds
from forewarn.features.derived import Derived
from forewarn.models.combination_search import combinations_by_fold, find_combinations
from forewarn.models.feature import Feature

NAMES = ["inlet [K]", "outlet [K]", "volts [V]", "amps [A]"]


def readings(seed, rows=2_000):
    values = np.random.default_rng(seed).normal([300, 10, 230, 12], [5, 1, 30, 2], (rows, 4))
    values[:, 1] += values[:, 0]
    return values.round(2)


def test_a_difference_and_a_product_are_found_and_their_formulas_give_their_values():
    values = readings(0)
    failed = (values[:, 1] - values[:, 0] > 11.7) | (values[:, 2] * values[:, 3] > 3_800)
    found = find_combinations(values, failed * 1, dict(enumerate(NAMES)), [])
    formulas = {combination.formula(NAMES): combination for combination in found}
    assert set(formulas) == {"`outlet [K]` - `inlet [K]`", "`volts [V]` * `amps [A]`"}
    for formula, combination in formulas.items():
        written = Derived(NAMES, {"it": formula}).extend(values)[:, -1]
        np.testing.assert_array_equal(written, combination.values(values))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limit", [np.inf, 15])
def test_none_is_kept_on_noise_or_where_one_sensor_is_enough(seed, limit):
    values = readings(seed)
    failed = (values[:, 3] > limit) | (np.random.default_rng(seed + 9).random(len(values)) < 0.04)
    assert find_combinations(values, failed * 1, dict(enumerate(NAMES)), []) == []


def test_a_fold_has_only_what_its_own_rows_show():
    values, fold = readings(1, 4_000), np.arange(4_000) % 2
    noise = np.random.default_rng(2).random(4_000) < 0.03
    failed = np.where(fold == 0, values[:, 2] * values[:, 3] > 3_600, noise)
    features = [Feature(name, "raw", name) for name in NAMES]
    found, where = combinations_by_fold(values, failed * 1, Folds.partition(fold, 2), features)
    power = [combination.name(NAMES) for combination in found].index("volts [V] * amps [A]")
    assert list(where[:2, power]) == [False, True]
