"""Simple physical combinations of two sensors: a difference of like units, a product, a ratio."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from forewarn.core.arrays import Array
from forewarn.sources.expressions import quoted, rounded

Operator = Literal["-", "*", "/"]
_OPERATIONS: dict[Operator, np.ufunc] = {"-": np.subtract, "*": np.multiply, "/": np.divide}


@dataclass(frozen=True)
class Combination:
    """Two columns of a feature matrix, by position, and what joins them."""

    left: int
    operator: Operator
    right: int

    def values(self, matrix: Array) -> Array:
        """One for each row, exactly as its formula gives them in `features.derived`."""
        with np.errstate(all="ignore"):
            return rounded(_OPERATIONS[self.operator](matrix[:, self.left], matrix[:, self.right]))

    def name(self, names: list[str]) -> str:
        """As reasons and rules show it."""
        return f"{names[self.left]} {self.operator} {names[self.right]}"

    def formula(self, names: list[str]) -> str:
        """As `features.derived` would take it."""
        return f"{quoted(names[self.left])} {self.operator} {quoted(names[self.right])}"


def with_combinations(matrix: Array, combinations: list[Combination]) -> Array:
    """The matrix, and after its columns one for each combination."""
    if not combinations:
        return matrix
    return np.column_stack([matrix, *(found.values(matrix) for found in combinations)])
