"""Check the table, stop on an error, and draw what it looks like."""

from pathlib import Path

from forewarn.core import archive, files, outputs
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.findings import Subject
from forewarn.dataset.ingest import Intake
from forewarn.dataset.partitions import Partitions
from forewarn.dataset.profile import profile
from forewarn.dataset.quality import check, require_no_errors
from forewarn.features.derived import Derived
from forewarn.project import stage
from forewarn.report.data_figures import draw_profile


def main(params: Params) -> None:
    table = Partitions.in_folder(outputs.READINGS).whole()
    dataset = archive.load(outputs.DATASET, Dataset)
    derived = Derived(dataset.schema.sensors, params.features.derived)
    findings = check(Subject(table, dataset, archive.load(outputs.INTAKE, Intake), params.quality))
    require_no_errors(findings, params.data.path)
    found = profile(table, dataset, derived, params.quality.pairs, findings)
    for own in found.findings:
        if own.severity == "warning":
            print(f"warning, {own.check}: {own.message} {own.remedy}")
    draw_profile(found, Path("plots/data"))
    archive.save(outputs.PROFILE, found)
    files.write_metrics("metrics/quality.json", {"rows": found.rows, "failures": found.failures})


if __name__ == "__main__":
    stage.run(main)
