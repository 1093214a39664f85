import pytest

from forewarn.bundle.bundle import load_bundle
from forewarn.dataset.dataset import LABEL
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
    for sensor in sensors:
        shifted = healthy[sensor] + 3 * table.loc[split.train, sensor].std()
        assert drifted(healthy.assign(**{sensor: shifted})) == [sensor]
