"""Sensor DTW on FD001, beside full DTW."""

import numpy as np
import pandas as pd
from dtaidistance import dtw
from sklearn.metrics import adjusted_rand_score

from benchmarks.measure import show, timed
from forewarn.analyses.structure.params import Cluster
from forewarn.analyses.structure.sensors import hierarchy, machine_series
from forewarn.analyses.structure.warping import dtw_distances, warped_distances
from forewarn.core.arrays import z_scores
from forewarn.dataset.dataset import IN_TEST_FILE, UNIT, Dataset
from tests.project import Project


def main(scratch):
    project, settings = Project.init(scratch / "turbofan", "turbofan").run("ingest"), Cluster()
    table = project.table[~project.table[IN_TEST_FILE]]
    rows = table[project.result("dataset", Dataset).schema.sensors]
    full, _ = timed(dtw.distance_matrix_fast, np.ascontiguousarray(z_scores(rows.to_numpy()).T))
    found = {}
    ways = {"per engine": table[UNIT].cat.codes.to_numpy(), "one series": np.zeros(len(rows))}
    for name, machine in ways.items():
        series = machine_series(rows, machine)
        seconds, (fast, _) = timed(dtw_distances, series, settings.band)
        exact = warped_distances(series, band=1)
        count = hierarchy(fast, settings.group_distance).groups.max()
        groups = [hierarchy(own, settings.group_distance).groups for own in (fast, exact)]
        pairs = np.triu_indices(len(fast), 1)
        found[name] = {
            "seconds": seconds,
            "times faster": full / seconds,
            "groups": count,
            "groups by exact DTW": groups[1].max(),
            "adjusted Rand index": adjusted_rand_score(*groups),
            "correlation of distances": np.corrcoef(fast[pairs], exact[pairs])[0, 1],
        }
    show(f"Full DTW takes {full:.0f} s", pd.DataFrame(found))
