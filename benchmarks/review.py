"""How often `review` gives a verdict on a change of seed, and its verdict on a real loss."""

import pandas as pd

from benchmarks.inputs import WITHOUT_RULES, write_smooth_table
from benchmarks.measure import show
from forewarn.analyses.risk.review import review_operating
from forewarn.analyses.risk.threshold import Operating
from forewarn.core.files import write_csv
from forewarn.project.simulate.milling import milling
from tests.project import Project, stages_until

_SIMULATIONS = 10  # of each kind


def verdicts(project, seeds):
    sides = [
        project.set(compare={"seed": seed})
        .run(*stages_until("threshold"))
        .result("operating", Operating)
        for seed in seeds
    ]
    found = review_operating(*sides).differences
    return {own.metric: own.verdict != "within noise" for own in found}


def main(scratch):
    # Without the rule list, which has no seed and would make this trivial.
    limits = Project.init(scratch / "limits", "milling").set(compare=WITHOUT_RULES)
    smooth = Project.init(scratch / "smooth", **write_smooth_table(scratch / "s.csv", 3_000, 8))
    found = []
    for seed in range(1, _SIMULATIONS + 1):
        write_csv(limits / "data/raw/milling.csv", milling(3_000, seed))
        write_smooth_table(smooth / "data/raw/s.csv", 3_000, 8, seed)
        found += [verdicts(project, (seed, 100 + seed)) for project in (limits, smooth)]
    table = pd.DataFrame(found)
    table["any"] = table.any(axis=1)
    show(f"Verdicts in {len(table)} changes of seed", table.sum())
    project = Project.init(scratch / "ai4i", "ai4i")
    project.set(features={"derived": {}})
    print(f"\n{project.call('forewarn', 'review', 'HEAD').stdout}")
