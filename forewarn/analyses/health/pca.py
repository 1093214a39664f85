"""Principal components of healthy readings and a Gaussian mixture within them, as data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from forewarn.core.arrays import Array

Method = Literal["t2", "mixture"]

_IMPUTING_PASSES = 8


@dataclass(frozen=True)
class Mixture:
    """Gaussians with full covariances."""

    weights: Array
    means: Array  # Gaussians × components
    whiteners: Array  # the Cholesky factor of each Gaussian's precision

    def negative_log_likelihood(self, points: Array) -> Array:
        """Doubled, and shifted so that it is never below 0."""
        peaks = np.log(self.weights) + np.log(np.diagonal(self.whiteners, 0, 1, 2)).sum(axis=1)
        used = points[:, : self.means.shape[1]]
        logs = [
            peak - (((used - mean) @ whitener) ** 2).sum(axis=1) / 2
            for peak, mean, whitener in zip(peaks, self.means, self.whiteners, strict=True)
        ]
        return 2 * (np.logaddexp.reduce(peaks) - np.logaddexp.reduce(logs, axis=0))


@dataclass(frozen=True)
class PCAModel:
    """Every method takes rows × inputs."""

    mean: Array
    scale: Array
    axes: Array  # inputs × components
    variances: Array  # of healthy rows along each
    residual_variance: float  # the mean along the axes that were left out
    explained: float
    centre: Array  # of the healthy rows, standardised
    mixture: Mixture | None = None

    def standardised(self, inputs: Array) -> Array:
        """A missing reading takes the value that the others suggest, so it raises no alarm."""
        scaled = (inputs - self.mean) / self.scale - self.centre
        missing = np.isnan(scaled)
        if missing.any():
            rows = missing.any(axis=1)
            filled = np.nan_to_num(scaled[rows])
            for _ in range(_IMPUTING_PASSES):
                np.copyto(filled, filled @ self.axes @ self.axes.T, where=missing[rows])
            scaled[rows] = filled
        return scaled

    def components(self, inputs: Array) -> Array:
        """Rows × components."""
        return self.standardised(inputs) @ self.axes

    def hotelling(self, components: Array) -> Array:
        """T², from rows × components."""
        return components**2 @ (1 / self.variances)

    def score(self, inputs: Array, method: Method) -> Array:
        """T² and the Q residual as one index, so that one limit has one false-alarm rate."""
        scaled = self.standardised(inputs)
        components = scaled @ self.axes
        if method == "mixture" and self.mixture:
            return self.mixture.negative_log_likelihood(components)
        residual = scaled - components @ self.axes.T
        q = np.einsum("ij,ij->i", residual, residual)
        return self.hotelling(components) + q / self.residual_variance

    @cached_property
    def _form(self) -> Array:
        residual = np.eye(len(self.axes)) - self.axes @ self.axes.T
        return self.axes / self.variances @ self.axes.T + residual / self.residual_variance

    def contributions(self, inputs: Array) -> Array:
        """How far the index would fall with each input alone put right; negative if it is low."""
        pull = self.standardised(inputs) @ self._form
        return pull * np.abs(pull) / self._form.diagonal()
