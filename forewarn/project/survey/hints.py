"""What the user tells `init`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Hints:
    data: Path | None = None
    test: Path | None = None
    test_remaining: Path | None = None
    target: str | None = None
    failure: str | None = None
    unit: str | None = None
    time: str | None = None
    failures: Path | None = None
    run_to_failure: bool = False
    horizon: str | None = None
    signal: str | None = None
    limit: float | None = None
    decimal: str | None = None
    day_first: bool | None = None
