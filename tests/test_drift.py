import numpy as np
import pytest

from forewarn.bundle.bundle import load_bundle
from forewarn.dataset.dataset import LABEL
from forewarn.features.drift import DriftReference, RecentDrift
from forewarn.project.template import EXAMPLES


@pytest.mark.parametrize("name", EXAMPLES)
def test_held_out_healthy_rows_are_quiet_until_a_sensor_shifts(finished, name):
    project = finished(name)
    bundle, table = load_bundle(project / "models/model.forewarn"), project.table
    usual, sensors, split = (
        bundle.drift_reference,
        bundle.schema.sensors,
        project.sides,
    )
    healthy = table.loc[split.test & (table[LABEL] != 1), sensors]

    def drifted(rows):
        return list(usual.drifted(usual.tally(rows.to_numpy()), sensors))

    assert drifted(healthy) == []
    deviations = 3 if name == "pump" else 2  # the rig's healthy runs differ by nearly 2
    for sensor in sensors:
        shifted = healthy[sensor] + deviations * table.loc[split.train, sensor].std()
        assert drifted(healthy.assign(**{sensor: shifted})) == [sensor]


def test_recent_drift_does_not_depend_on_how_readings_are_cut_up():
    values = np.random.default_rng(0).normal(size=(3_000, 1))
    reference, later = (
        DriftReference.from_readings(values, np.zeros(3_000)),
        values[:1_000] + 3 * (np.arange(1_000) > 880)[:, None],
    )
    found = []
    for pieces in (1, 7, 1_000):
        recent = RecentDrift(reference, ["a"])
        for piece in np.array_split(later, pieces):
            recent.add(piece)
        found.append(recent.found)
    assert found[0] and found[0] == found[1] == found[2]
