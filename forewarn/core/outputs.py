"""Where the stages that all analyses share leave their results. dvc.yaml lists the same paths."""

from pathlib import Path

RAW = Path("data/raw")
PARSED = Path("data/parsed")  # no output: it only saves `ingest` time, and may be deleted
READINGS = Path("data/readings")
DATASET = Path("data/dataset.zip")
INTAKE = Path("data/intake.zip")
PROFILE = Path("data/profile.zip")
SPLIT = Path("data/split.zip")
TRANSFORMS = Path("data/transforms.zip")
BUNDLE = Path("models/model.forewarn")


def frozen_model(analysis: str) -> Path:
    """The analysis's model, which `bundle` packs."""
    return Path("data/frozen") / f"{analysis}.zip"


def study(analysis: str) -> Path:
    """The analysis's measured results, which `report` and `review` show."""
    return Path("data/studies") / f"{analysis}.zip"


def metrics(stage: str) -> Path:
    """A few figures, kept in git so that they diff."""
    return Path("metrics") / f"{stage}.json"


def figures(analysis: str) -> Path:
    """The folder in which `report` draws the analysis's figures."""
    return Path("plots/report") / analysis
