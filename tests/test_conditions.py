import numpy as np
import pandas as pd
import pytest

from forewarn.core import archive
from forewarn.core.errors import ForewarnError
from forewarn.features.conditions import OperatingConditions
from forewarn.features.find_conditions import find_conditions
from forewarn.features.fit_conditions import fit_conditions
from forewarn.features.sensor_kinds import find_counters, find_turns
from forewarn.project.params_file import read_yaml

ROWS = 2_000
NO_CODES = np.zeros((ROWS, 0))


def noise(columns, seed=0):
    return np.random.default_rng(seed).normal(size=(ROWS, columns))


def pump(low=600, high=1_500, seed=0):
    """Speed; a power that follows its cube; a head that follows its square; a sensor apart."""
    speed = np.random.default_rng(seed).uniform(low, high, ROWS)
    exact = np.c_[speed, (speed / 100) ** 3, (speed / 100) ** 2, np.full(ROWS, 7)]
    return exact + noise(4, seed) * [0, 10, 1, 1]


def geared(gears=(1.0, 2.0, 5.0)):
    """The third gear's readings are three times as noisy."""
    gear = np.random.default_rng(1).choice(gears, ROWS)
    levels = np.c_[100 * np.sin(gear), 40 * gear**2, 50 / gear]
    return np.c_[gear, levels + noise(3) * np.where(gear == 5, 3, 1)[:, None]]


def found(table, machine=None):
    numbers = table.select_dtypes("number")
    machine = np.zeros(len(table)) if machine is None else machine
    return find_conditions(numbers, table.drop(columns=numbers.columns), machine)


def test_a_curve_is_removed_and_a_fault_is_kept():
    conditions, later = fit_conditions(pump(), NO_CODES, [0]), pump(seed=1)
    assert conditions.affected == [1, 2]
    healthy = conditions.correct(later, NO_CODES)
    np.testing.assert_allclose(healthy.std(axis=0), [0, 10, 1, 1], rtol=0.15, atol=1e-9)
    shift = conditions.correct(later + np.array([0, 0, 5, 0]), NO_CODES) - healthy
    np.testing.assert_allclose(shift.mean(axis=0), [0, 0, 5, 0], atol=0.2)
    np.testing.assert_allclose(conditions.restore(healthy, later, NO_CODES), later)


def test_beyond_the_training_range_the_curve_runs_straight_on_and_says_so():
    conditions = fit_conditions(pump(), NO_CODES, [0])
    rows = np.c_[[1_000, 1_700, 1_900, 2_100], np.zeros((4, 3))]
    codes = NO_CODES[:4]
    assert conditions.unseen(rows, codes).tolist() == [False, True, True, True]
    extrapolated = conditions.extrapolated(rows, codes)[:, 2]
    assert extrapolated[0] == 0
    assert np.diff(extrapolated[1:]) == pytest.approx([58, 58], rel=0.15)


def test_each_regime_has_its_own_level_and_noise_and_a_new_one_is_not_judged(tmp_path):
    values = geared()
    values[::200, 1] = -9_999
    archive.save(tmp_path / "conditions.zip", fit_conditions(values, NO_CODES, [0]))
    conditions = archive.load(tmp_path / "conditions.zip", OperatingConditions)
    by_gear = pd.DataFrame(conditions.correct(geared(), NO_CODES)).groupby(values[:, 0])[2]
    assert np.ptp(by_gear.mean()) < 0.3
    assert by_gear.std().max() < 1.2 * by_gear.std().min()
    later = geared((2.0, 3.5))
    is_new = later[:, 0] == 3.5
    assert (conditions.unseen(later, NO_CODES) == is_new).all()
    assert (np.isnan(conditions.correct(later, NO_CODES)[:, 2]) == is_new).all()


def test_a_category_is_a_condition_too():
    values = geared()
    codes = np.unique(values[:, :1], return_inverse=True)[1].reshape(-1, 1).astype(float)
    conditions = fit_conditions(values[:, 1:], codes, [], [0])
    assert conditions.correct(values[:, 1:], codes).std(axis=0).max() < 2
    assert conditions.unseen(values[:2, 1:], np.array([[1], [np.nan]])).tolist() == [False, True]


def test_conditions_are_found_by_their_levels_or_by_name_and_effect():
    assert found(pd.DataFrame(geared(), columns=list("abcd"))) == ["a"]
    assert found(pd.DataFrame(pump(), columns=["ShaftSpeed", "b", "c", "d"])) == ["ShaftSpeed"]
    assert found(pd.DataFrame(pump(), columns=["a", "b", "c", "Ambient"])) == []
    recipes = pd.DataFrame(geared(), columns=list("abcd")).astype({"a": str})
    assert found(recipes) == ["a"]


def test_a_load_that_cycles_is_a_condition_though_only_the_current_follows_it_closely():
    def compressor(swing):
        readings = swing[:, None] + noise(4) * [0.1, 1.5, 1.5, 1.5]
        table = pd.DataFrame(readings, columns=["Current", "Heat", "Pressure", "Vibration"])
        return table.assign(Load=60 + 10 * swing)

    swing = noise(1, seed=5)[:, 0]
    assert found(compressor(swing)) == ["Load"]
    assert found(compressor(np.sort(swing))) == []  # it creeps up, as with wear


def test_a_fault_or_wear_is_not_taken_for_a_condition():
    step = (np.arange(ROWS) > 1_200)[:, None] * 500.0
    assert found(pd.DataFrame(noise(4) + step, columns=list("abcd"))) == []
    wear = 2_000 + np.linspace(0, 20, ROWS)[:, None] + noise(4)
    assert found(pd.DataFrame(wear, columns=["fan speed", "b", "c", "d"])) == []


def test_counters_and_angles_are_told_from_levels():
    walk = noise(1).cumsum() * 10
    meter = np.abs(noise(1)).cumsum()
    spread = np.random.default_rng(0).uniform(0, 360, ROWS)
    values = np.c_[walk, meter, meter % 500, walk % 360, spread, spread]
    assert np.flatnonzero(find_counters(values)).tolist() == [1, 2]
    turns = find_turns(values, ["a", "b", "c", "d", "e", "Wind direction"])
    assert turns.tolist() == [0, 0, 0, 360, 0, 360]


def test_init_finds_the_conditions_unless_they_are_named(project_of):
    table = pd.DataFrame(geared(), columns=list("abcd")).assign(time=range(ROWS), leak=0.0)
    data = read_yaml(project_of(table) / "params.yaml")["data"]
    assert (data["conditions"], data["sensors"]) == (["a"], [*"abcd", "leak"])
    named = read_yaml(project_of(table, conditions=("B",)) / "params.yaml")
    assert named["data"]["conditions"] == ["b"]
    with pytest.raises(ForewarnError, match="--conditions"):
        project_of(table, conditions=("load",))
