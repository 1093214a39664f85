"""Features computed from the sensors of the same row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.sources.expressions import Expression, expression
from forewarn.sources.names import require


@dataclass(frozen=True)
class Derived:
    """Inputs that formulas compute from the sensors of the same row."""

    sensors: list[str]
    formulas: dict[str, str]

    def __post_init__(self) -> None:
        self._steps  # noqa: B018  (a wrong formula fails here, not at its first use)

    @property
    def columns(self) -> list[str]:
        return [*self.sensors, *self.formulas]

    @cached_property
    def _steps(self) -> list[tuple[Expression, dict[str, int]]]:
        """Only sensors and earlier features can be named, so labels and identifiers stay out."""
        steps, known = [], list(self.sensors)
        for name, text in self.formulas.items():
            key = f"features.derived.{name}"
            formula = expression(text, key)
            if name in known:
                raise ForewarnError(f"{key} has the name of a sensor. Give it another.")
            if formula.words:
                raise ForewarnError(f"{key} compares text. Use sensors and numbers only.")
            steps.append(
                (
                    formula,
                    {used: known.index(require(used, known, key)) for used in formula.numbers},
                )
            )
            known.append(name)
        return steps

    def extend(self, values: Array) -> Array:
        """The sensors' columns, followed by the derived ones."""
        if not self.formulas:
            return values
        extended = np.empty((len(values), len(self.columns)), order="F")
        extended[:, : len(self.sensors)] = values
        for at, (formula, columns) in enumerate(self._steps, len(self.sensors)):
            extended[:, at] = formula(
                {name: extended[:, index] for name, index in columns.items()}.__getitem__
            )
        return extended
