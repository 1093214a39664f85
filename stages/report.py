"""Write report.html and its tables from the saved results."""

from pathlib import Path

from forewarn.analyses import analyses
from forewarn.checks.profile import Profile
from forewarn.core import archive, files, outputs
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.split import Split
from forewarn.project import stage
from forewarn.report.data import data_section
from forewarn.report.page import render


def main(params: Params) -> None:
    dataset, split = archive.load(outputs.DATASET, Dataset), archive.load(outputs.SPLIT, Split)
    sections, skipped, has_model = [], {}, False
    for name, analysis in analyses().items():
        try:
            study = analysis.load_study()
        except UnsupportedError as reason:
            skipped[analysis.title] = str(reason)
            stage.note_skipped(outputs.figures(name), str(reason))
        else:
            sections.append(analysis.report(study, dataset, split, outputs.figures(name)))
            has_model = has_model or analysis.model_type() is not None
    sections.sort(key=lambda section: not section.leads)
    profile = archive.load(outputs.PROFILE, Profile)
    sections.append(data_section(profile, dataset, split, Path("plots/data")))
    for section in sections:
        for name, table in section.tables.items():
            files.write_csv(f"tables/{name}.csv", table)
    files.write_text("report.html", render(params.report, sections, skipped, has_model))
    files.write_text("data/headline.txt", f"{sections[0].conclusion}\n")
    print(f"{sections[0].conclusion}\nThe report: {Path('report.html').resolve()}")


if __name__ == "__main__":
    stage.run(main)
