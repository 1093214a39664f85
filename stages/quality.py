"""Check the table, stop on an error, and draw what it looks like."""

from pathlib import Path

from forewarn.checks.findings import Subject
from forewarn.checks.profile import profile
from forewarn.checks.quality import check, require_no_errors
from forewarn.core import archive, files, outputs
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.intake import Intake
from forewarn.dataset.partitions import Partitions
from forewarn.features.derived import Derived
from forewarn.project import stage
from forewarn.report.data_figures import draw_profile


def main(params: Params) -> None:
    dataset = archive.load(outputs.DATASET, Dataset)
    derived = Derived(dataset.schema.sensors, params.features.derived)
    partitions, intake = (
        Partitions.in_folder(outputs.READINGS),
        archive.load(outputs.INTAKE, Intake),
    )
    subject = Subject.from_partitions(partitions, dataset, intake, params.quality)
    findings = check(subject)
    require_no_errors(findings, params.data.path)
    found = profile(subject, derived, findings)
    for finding in found.findings:
        if finding.severity == "warning":
            print(f"warning, {finding.check}: {finding.message} {finding.remedy}")
    draw_profile(found, Path("plots/data"))
    archive.save(outputs.PROFILE, found)
    files.write_metrics("metrics/quality.json", {"rows": found.rows, "failures": found.failures})


if __name__ == "__main__":
    stage.run(main)
