"""Every forecasting model as data. Each maps inputs to the signal's change at a few steps ahead."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from forewarn.core.arrays import Array
from forewarn.models.ensemble import Ensemble


@dataclass(frozen=True)
class Linear:
    """Ridge regression, and persistence as the case of no weights."""

    weights: Array
    bias: Array
    kind: Literal["linear"] = "linear"

    def predict(self, inputs: Array) -> Array:
        """Rows × knots."""
        return inputs @ self.weights + self.bias


@dataclass(frozen=True)
class Summed:
    """A forest or gradient boosting: the sum of its trees."""

    ensemble: Ensemble
    kind: Literal["summed"] = "summed"

    def predict(self, inputs: Array) -> Array:
        """Rows × knots."""
        return self.ensemble.predict(inputs)


@dataclass(frozen=True)
class Voted:
    """AdaBoost: the weighted median of its members."""

    ensemble: Ensemble  # one output for each step and member
    weights: Array  # steps × members
    kind: Literal["voted"] = "voted"

    def predict(self, inputs: Array) -> Array:
        """Rows × knots."""
        votes = self.ensemble.predict(inputs).reshape(len(inputs), *self.weights.shape)
        return weighted_median(votes, self.weights)


def weighted_median(votes: Array, weights: Array) -> Array:
    """Of rows × knots × members, over the members."""
    order = np.argsort(votes, axis=-1, kind="stable")
    below = np.take_along_axis(weights[None], order, axis=-1).cumsum(axis=-1)
    middle = (below >= below[..., -1:] / 2).argmax(axis=-1, keepdims=True)
    return np.take_along_axis(votes, np.take_along_axis(order, middle, axis=-1), axis=-1)[..., 0]


Predictor = Annotated[Linear | Summed | Voted, Field(discriminator="kind")]
