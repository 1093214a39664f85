"""The report's section on the data and its split."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from forewarn.checks.profile import PLOTTED_ROWS, Profile
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.split import Split
from forewarn.presentation.section import Section, plural
from forewarn.sources.names import listed

_MOST_CHECKS = 40


def data_section(profile: Profile, dataset: Dataset, split: Split, plots: Path) -> Section:
    """The figures must already be in `plots`."""
    warnings = [finding for finding in profile.findings if finding.severity == "warning"]
    checks = listed(list(dict.fromkeys(finding.check for finding in warnings)))
    verdict = (
        f"The checks gave {plural(len(warnings), 'warning')}: {checks}."
        if warnings
        else "The checks found nothing wrong."
    )
    section = Section("Data", f"{_size(profile, dataset)} {verdict}")
    if warnings:
        section.next_steps.append(f"Look into what the data checks found: {checks}.")
    section.cautions = [
        f"{finding.message} {finding.remedy}"
        for finding in profile.findings
        if finding.check == "log coverage"
    ]
    section.say(_size(profile, dataset), *_split(split, dataset))

    section.heading("Checks")
    section.say(verdict)
    for finding in warnings:
        section.say(finding.message, finding.remedy)
    findings = pd.DataFrame(map(asdict, profile.findings))
    section.table("checks", "All checks", findings, most=_MOST_CHECKS)

    section.heading("The readings")
    if profile.rows > PLOTTED_ROWS:
        section.say(f"The figures show a sample of {PLOTTED_ROWS:,} rows.")
    section.figure(plots / "distributions.png", "Distributions of the sensors")
    section.figure(plots / "pairs.png", "Pairs of sensors")
    section.figure(plots / "categories.png", "Failure rate by category")
    section.table("columns", "Columns", profile.columns)
    section.table("first_rows", "First rows", profile.preview)
    section.table("category_rates", "Failure rate by category", profile.category_rates)
    section.table("mode_overlap", "Rows by their number of failure modes", profile.mode_overlap)
    return section


def _size(profile: Profile, dataset: Dataset) -> str:
    machines = f" from {plural(profile.machines, 'machine')}" if profile.machines > 1 else ""
    has_outcomes = dataset.labelled or profile.failures
    failures = f"with {plural(profile.failures, 'failure')}" if has_outcomes else "without labels"
    return f"{plural(profile.rows, 'row')}{machines}, {failures}."


def _split(split: Split, dataset: Dataset) -> list[str]:
    sentences = [
        f"Kept back for testing: {split.held_out} ({plural(split.test_rows, 'row')}).",
        f"The {split.training_rows:,} training rows are divided by {split.kind} into "
        f"{split.fold_count} parts (folds), to check each choice on rows that it has not seen.",
    ]
    if split.gap and split.kind == "time":
        gap = dataset.schema.clock.say(split.gap)
        sentences.append(f"A gap of {gap} lies between earlier and later rows.")
    return sentences
