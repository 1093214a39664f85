"""The turbofan and pump examples, and the published health monitor on FD001."""

from benchmarks.measure import show
from benchmarks.scoreboard.health import STAGES
from forewarn.analyses.health.results import HealthStudy
from tests.project import Project, stages_until


def main(scratch):
    project = Project.init(scratch / "turbofan", "turbofan")
    project.run(*stages_until("evaluate"), "health")
    show("turbofan, risk", project.metrics("test"))
    show("turbofan, health", project.metrics("health"))
    study = project.as_in_source("turbofan").run("health").result("health", HealthStudy)
    show("turbofan, the source's monitor", {"explained": study.explained, **study.metrics})
    show("By band", study.bands)
    show("pump", Project.init(scratch / "pump", "pump").run(*STAGES).metrics("health"))
