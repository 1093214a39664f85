"""Everything that scoring needs, in one file. docs/bundle.md describes the format."""

from dataclasses import dataclass
from pathlib import Path

from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast.forecaster import Forecaster
from forewarn.analyses.health.monitor import HealthMonitor
from forewarn.analyses.risk.model import RiskModel
from forewarn.core import archive, params
from forewarn.core.errors import ForewarnError
from forewarn.features.drift import Usual
from forewarn.features.lives import Lives
from forewarn.sources.files import run_name
from forewarn.sources.schema import Schema


@dataclass(frozen=True)
class Bundle:
    provenance: dict[str, str | int]
    schema: Schema
    policy: Policy
    baseline: int  # readings
    lives: Lives
    usual: Usual
    label: params.Label
    log: params.Log
    risk: RiskModel | None
    health: HealthMonitor | None
    forecaster: Forecaster | None

    def run_in(self, file: Path) -> str:
        """The name of a single file's machine. Its folder tells it from a namesake in another."""
        name = run_name(file, file)
        longer = f"{file.resolve().parent.name}/{name}"
        return longer if longer in self.lives else name


def load_bundle(path: Path) -> Bundle:
    if not path.is_file():
        raise ForewarnError(
            f"There is no model at {path}. Run `dvc repro` in the project, or pass --model PATH."
        )
    return archive.load(path, Bundle)
