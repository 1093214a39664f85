import numpy as np
import pandas as pd
import pytest
from dtaidistance import dtw
from scipy.ndimage import gaussian_filter1d

from forewarn.analyses.structure.modes import find_modes
from forewarn.analyses.structure.params import Cluster
from forewarn.analyses.structure.sensors import machine_series, map_sensors, tree_of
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
    found = map_sensors(table, machine, [], True, Cluster())
    assert list(found.dtw.groups) == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert found.constant == ["still"]
    assert found.cosine.groups.max() > 3  # the lags hide them from the cosine distance
    if rows < 5_000:
        exact = warped_distances(machine_series(table.iloc[:, :9], machine), band=1)
        assert list(tree_of(exact, found.cut).groups) == list(found.dtw.groups)


def test_the_block_of_warps_against_pair_by_pair():
    series = planted(80, 3, 3).to_numpy()[:, :5].T.copy()
    plain = [[min(dtw.distance(a, b), dtw.distance(a, -b)) ** 2 for b in series] for a in series]
    np.testing.assert_allclose(squared_warps(series.T, None), plain)


def test_nothing_is_warped_across_two_machines():
    bump, flat = np.exp(-((np.arange(100) - 50) ** 2) / 20), np.zeros(100)
    table = pd.DataFrame({"a": np.r_[bump, flat], "b": np.r_[flat, bump]})
    groups = [
        map_sensors(table, machine, [], True, Cluster(band=1)).dtw.groups.max()
        for machine in (np.zeros(200), np.arange(200) // 100)
    ]
    assert groups == [1, 2]
