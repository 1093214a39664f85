"""Everything that scoring needs, in one file. docs/bundle.md describes the format."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from forewarn.analyses import analyses
from forewarn.core import archive, params
from forewarn.core.errors import ForewarnError
from forewarn.dataset.lives import Repairs
from forewarn.dataset.records import Records
from forewarn.features.drift import DriftReference
from forewarn.features.lives import KnownLives
from forewarn.features.transforms import Transforms
from forewarn.scoring.scorer import Scorer
from forewarn.sources.files import run_name
from forewarn.sources.pieces import with_day_order
from forewarn.sources.schema import Schema


@dataclass(frozen=True)
class Bundle:
    """The frozen models, and what they share."""

    provenance: dict[str, str | int]
    transforms: Transforms
    drift_reference: DriftReference
    label: params.Label
    log: params.Log
    models: dict[str, Any] = field(default_factory=dict)  # by analysis, each a FrozenModel
    records: Records = field(default_factory=Records)  # the plant's other tables

    @property
    def schema(self) -> Schema:
        """What each column is, and how files are read."""
        return self.transforms.schema

    @property
    def lives(self) -> KnownLives:
        """The machines that it knows."""
        return self.transforms.lives

    def with_schema(self, schema: Schema) -> Self:
        """The same models, reading their files in another way."""
        return replace(self, transforms=replace(self.transforms, schema=schema))

    def with_day_order_of(self, path: Path) -> Self:
        """The same models, reading day, month and year in the order that this file has them."""
        schema = self.schema
        if not (schema.time and schema.clock.kind == "dates"):
            return self
        return self.with_schema(
            replace(schema, read=with_day_order(path, schema.read, schema.time))
        )

    def scorer(self, new: bool = False, repairs: Repairs | None = None) -> Scorer:
        """One that has seen no reading yet."""
        scorer = Scorer(self.transforms, self.models.values(), new, repairs, self.records)
        for machine, times in self.records.overhauls().items():
            known_until = max(self.lives.repairs.get(machine, []), default=-math.inf)
            scorer.tracker.add_repairs({machine: [time for time in times if time > known_until]})
        return scorer

    def run_in(self, file: Path) -> str:
        """The name of a single file's machine. Its folder tells it from a namesake in another."""
        name = run_name(file, file)
        longer = f"{file.resolve().parent.name}/{name}"
        return longer if longer in self.lives else name


def save_bundle(path: Path, bundle: Bundle) -> None:
    """In today's format."""
    content = archive.to_tree(replace(bundle, models={}))
    del content["models"]
    parts = {name: archive.to_tree(model) for name, model in bundle.models.items()}
    manifest = {"kind": "Bundle", "content": content, "parts": parts}
    archive.write_manifest(path, manifest, compress=True)


def load_bundle(path: Path) -> Bundle:
    """Of any format so far. A part that is not known is refused, since its alarms would be lost."""
    if not path.is_file():
        raise ForewarnError(
            f"There is no model at {path}. Run `dvc repro` in the project, or pass --model PATH."
        )
    with archive.reading(path, "bundle"):
        manifest = archive.read_manifest(path)
        if manifest["format"] == 1:
            from forewarn.bundle.format_1 import migrate

            manifest = migrate(manifest)
        parts, known = manifest["parts"], analyses()
        kinds = {name: known[name].model_type() for name in known if name in parts}
        for name in parts:
            if not kinds.get(name):
                raise ForewarnError(
                    f"{path} has a part '{name}', which this forewarn does not know. "
                    "Upgrade forewarn."
                )
        models: dict[str, Any] = {
            name: archive.from_tree(parts[name], kind) for name, kind in kinds.items() if kind
        }
        return replace(archive.from_tree(manifest["content"], Bundle), models=models)
