"""The report's section on the data and its split."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from forewarn.dataset.dataset import Dataset
from forewarn.dataset.profile import PLOTTED_ROWS, Profile
from forewarn.dataset.split import Split
from forewarn.presentation.section import Section, plural
from forewarn.sources.names import listed


def data_section(profile: Profile, dataset: Dataset, split: Split, plots: Path) -> Section:
    warned = list(dict.fromkeys(own.check for own in profile.findings if own.severity == "warning"))
    machines = f" from {plural(profile.machines, 'machine')}" if profile.machines > 1 else ""
    has_outcomes = dataset.labelled or profile.failures
    failures = f"with {plural(profile.failures, 'failure')}" if has_outcomes else "without labels"
    checks = f"The checks warn of: {listed(warned)}." if warned else "No check warns."
    section = Section("Data", f"{plural(profile.rows, 'row')}{machines}, {failures}. {checks}")
    section.cautions = [
        f"{own.message} {own.remedy}" for own in profile.findings if own.check == "log coverage"
    ]
    gap = (
        f" A gap of {dataset.schema.clock.say(split.gap)} parts earlier from later rows."
        if split.gap and split.kind == "time"
        else ""
    )
    section.say(
        section.conclusion,
        f"Held out: {split.held_out} ({plural(split.test_rows, 'row')}).",
        f"The {split.training_rows:,} training rows form {split.fold_count} folds by "
        f"{split.kind}.{gap}",
        f"The figures show a sample of {PLOTTED_ROWS:,} rows."
        if profile.rows > PLOTTED_ROWS
        else "",
    )
    section.table("checks", "Checks", pd.DataFrame(map(asdict, profile.findings)), most=40)
    section.table("columns", "Columns", profile.columns)
    section.table("first_rows", "First rows", profile.preview)
    section.figure(plots / "distributions.png", "Distributions of the sensors")
    section.figure(plots / "pairs.png", "Pairs of sensors")
    section.figure(plots / "categories.png", "Failure rate by category")
    section.table("category_rates", "Failure rate by category", profile.category_rates)
    section.table("mode_overlap", "Rows by their number of failure modes", profile.mode_overlap)
    return section
