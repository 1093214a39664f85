"""What the user tells `init`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Hints:
    """Its options, by their names on the command line."""

    data: Path | None = None
    test: Path | None = None
    test_remaining: Path | None = None
    target: str | None = None
    failure: str | None = None
    unit: str | None = None
    time: str | None = None
    conditions: tuple[str, ...] = ()
    failures: tuple[Path, ...] = ()
    events: tuple[Path, ...] = ()
    repairs: tuple[Path, ...] = ()
    machines: Path | None = None
    run_to_failure: bool = False
    horizon: str | None = None
    signal: str | None = None
    limit: float | None = None
    decimal: str | None = None
    day_first: bool | None = None
    timezone: str | None = None

    @property
    def other_files(self) -> list[tuple[str, Path]]:
        """Every file but the readings, after its role."""
        single = {
            "test": self.test,
            "test_remaining": self.test_remaining,
            "machines": self.machines,
        }
        several = {"failures": self.failures, "events": self.events, "repairs": self.repairs}
        return [
            *((role, path) for role, path in single.items() if path),
            *((role, path) for role, paths in several.items() for path in paths),
        ]
