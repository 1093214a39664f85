"""The published AI4I workflow, reproduced."""

from benchmarks.inputs import WITHOUT_RULES
from benchmarks.measure import show
from forewarn.analyses.risk.results import Comparison, Selection
from forewarn.analyses.risk.training import Training
from forewarn.checks.profile import Profile
from tests.project import Project, stages_until


def reproduced(project):
    comparison = project.result("comparison", Comparison)
    return {
        "label consistency": project.result("profile", Profile).label_consistency,
        "mean training power": round(project.result("training", Training).summary["mean"][0], 3),
        **{f"CV: {trial.recipe.name}": trial.average_precision for trial in comparison.trials},
        "ablation gain": comparison.ablation["gain"].sum(),
        "chosen": project.result("selection", Selection).model.name,
        **project.metrics("test"),
    }


def main(scratch):
    project = Project.init(scratch / "ai4i", "ai4i").as_in_source("ai4i")
    show("examples/ai4i/source.yaml", reproduced(project.run(*stages_until("evaluate"))))
    project.set(compare=WITHOUT_RULES).run(*stages_until("evaluate"))
    show("Without the rule list", project.metrics("test"))
