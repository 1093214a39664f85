import numpy as np
import pandas as pd
import pytest
from dtaidistance import dtw
from scipy.ndimage import gaussian_filter1d

from forewarn.analyses.structure.figures import draw_sensors
from forewarn.analyses.structure.modes import find_modes
from forewarn.analyses.structure.params import Cluster
from forewarn.analyses.structure.report import structure_section
from forewarn.analyses.structure.results import Structure
from forewarn.analyses.structure.sensors import hierarchy, machine_series, map_sensors
from forewarn.analyses.structure.warping import squared_warps, warped_distances

CENTRES = np.array([[100, 1, 5], [200, 3, 5], [100, 3, 9]])


def planted(rows, lag, smoothness):
    """Three sources, each seen as it is, late, and late in a mirror."""
    rng, columns = np.random.default_rng(0), {}
    for name in "abc":
        source = gaussian_filter1d(rng.normal(size=rows + 2 * lag), smoothness)
        for copy, sign in enumerate([1, 40, -3]):
            seen = source[copy * lag :][:rows] / source.std() + rng.normal(0, 0.1, rows)
            columns[f"{name}{copy}"] = sign * seen
    return pd.DataFrame(columns)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_planted_modes_are_found_in_original_units(metric):
    mode = np.repeat([0, 1, 2], [500, 300, 200])
    rows = CENTRES[mode] + np.random.default_rng(0).normal(size=(1_000, 3)) * [5, 0.1, 0.2]
    modes = find_modes(
        pd.DataFrame(rows, columns=list("abc")), (mode == 2) * 1.0, Cluster(metric=metric)
    )
    assert (modes.count, modes.elbow, modes.distinct) == (3, 3, True)
    np.testing.assert_allclose(modes.centres[list("abc")], CENTRES, rtol=0.02)
    assert list(modes.centres["failure rate"]) == [0, 0, 1]


@pytest.mark.parametrize("kind", ["normal", "uniform", "exponential"])
@pytest.mark.parametrize("sensors", [2, 40])
def test_one_cloud_has_no_modes(kind, sensors):
    rows = pd.DataFrame(getattr(np.random.default_rng(0), kind)(size=(1_500, sensors)))
    assert not find_modes(rows.add_prefix("s"), np.full(1_500, np.nan), Cluster(max_k=5)).distinct


@pytest.mark.parametrize(
    ("machines", "rows", "lag", "smoothness"),
    [(10, 3_000, 6, 4), (1, 3_000, 6, 4), (1, 6_000, 150, 60)],
)
def test_planted_groups_with_lags_mirrors_gaps_and_a_constant(machines, rows, lag, smoothness):
    table = planted(rows, lag, smoothness).assign(still=4.0)
    table.loc[100:110, "a1"] = np.nan
    machine = np.arange(rows) * machines // rows
    found = map_sensors(table, machine, True, Cluster())
    assert list(found.dtw.groups) == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert found.constant == ["still"]
    assert found.cosine.groups.max() > 3  # the lags hide them from the cosine distance
    if rows < 5_000:
        exact = warped_distances(machine_series(table.iloc[:, :9], machine), band=1)
        assert list(hierarchy(exact, found.cut).groups) == list(found.dtw.groups)


def test_the_block_of_warps_against_pair_by_pair():
    series = planted(80, 3, 3).to_numpy()[:, :5].T.copy()
    plain = [[min(dtw.distance(a, b), dtw.distance(a, -b)) ** 2 for b in series] for a in series]
    np.testing.assert_allclose(squared_warps(series.T, None), plain)


def test_nothing_is_warped_across_two_machines():
    bump, flat = np.exp(-((np.arange(100) - 50) ** 2) / 20), np.zeros(100)
    table = pd.DataFrame({"a": np.r_[bump, flat], "b": np.r_[flat, bump]})
    groups = [
        map_sensors(table, machine, True, Cluster(band=1)).dtw.groups.max()
        for machine in (np.zeros(200), np.arange(200) // 100)
    ]
    assert groups == [1, 2]


def test_modes_that_lie_close_compared_with_the_others_are_told_apart():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [10, 0], [0, 10], [10, 10], [10.6, 10]])
    rows = np.repeat(centres, 300, axis=0) + rng.normal(0, 0.06, (1_500, 2))
    modes = find_modes(pd.DataFrame(rows, columns=["a", "b"]), np.zeros(1_500), Cluster())
    assert modes.curves.set_index("k")["silhouette"].idxmax() == 4
    assert (modes.count, modes.distinct) == (5, True)


def test_a_condition_accounts_for_the_modes_and_does_not_make_the_sensors_alike(project_of):
    rng = np.random.default_rng(0)
    gear, shared = rng.choice([1.0, 2.0, 4.0], 900), rng.normal(size=900)
    table = pd.DataFrame(rng.normal(0, 0.1, (900, 4)), columns=list("abcd")).add(20 * gear, axis=0)
    project = project_of(table.assign(a=table["a"] + shared, b=table["b"] - shared, gear=gear))
    found = []
    for conditions in ([], ["gear"]):
        project.set(data={"conditions": conditions}).run("ingest", "split", "features", "cluster")
        study = project.result("studies/structure", Structure)
        found.append((study.modes.count, study.modes.accounted_for, len(study.sensors.kept)))
    assert found == [(3, False, 1), (3, True, 3)]


def test_without_the_compiled_dtw_the_groups_are_by_cosine_distance(monkeypatch, tmp_path):
    monkeypatch.setattr(dtw, "dtw_cc", None)
    table = planted(500, 0, 4)
    sensors = map_sensors(table, np.zeros(500), True, Cluster())
    assert list(sensors.deciding.groups) == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    draw_sensors(sensors, tmp_path)
    modes = find_modes(table, np.zeros(500), Cluster(max_k=2))
    section = structure_section(Structure(modes, sensors, [], False, pd.DataFrame()), 500, tmp_path)
    assert "without its compiled part" in str(section.blocks)


def test_the_six_regimes_of_fd002(mirror):
    table = pd.read_csv(mirror / "cmapss/train_FD002.txt", sep=r"\s+", header=None).iloc[:, 2:]
    modes = find_modes(table.add_prefix("column "), np.zeros(len(table)), Cluster())
    assert (modes.count, modes.distinct) == (6, True)


def test_the_step_of_a_coarse_sensor_is_no_mode():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1_500, 3)), columns=list("abc"))
    assert not find_modes(rows.assign(c=rows["c"] > 0), np.zeros(1_500), Cluster()).distinct
