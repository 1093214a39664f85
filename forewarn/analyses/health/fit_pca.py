"""Fitting principal components, a mixture within them, and limits for their scores."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.health.healthy_rows import HealthyRows
from forewarn.analyses.health.params import Health
from forewarn.analyses.health.pca import Mixture, PCAModel
from forewarn.core.arrays import Array, at_random, mean_and_scale

Scoring = Callable[[PCAModel, Array], Array]

_MIXTURE_ROWS = 4_000
_MIXTURE_COMPONENTS = 10
_ROWS_PER_GAUSSIAN = 30
_LEAST_VARIANCE = 1e-4  # of a standardised input; sensors that copy each other leave none


def fit_pca(healthy: Array, components: float, basis: Array | None = None) -> PCAModel:
    """`components` is a count, or a share of the variance. `basis` rows set the scale and axes."""
    basis = healthy if basis is None else basis
    mean, scale = mean_and_scale(basis)
    scaled = np.nan_to_num((basis - mean) / scale)
    spread, axes = (part[..., ::-1] for part in np.linalg.eigh(scaled.T @ scaled / len(scaled)))
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    shares = spread.cumsum() / max(spread.sum(), _LEAST_VARIANCE)
    wanted = components if components >= 1 else np.searchsorted(shares, components) + 1
    count = min(int(wanted), len(axes))

    scaled = np.nan_to_num((healthy - mean) / scale)
    centre = scaled.mean(axis=0)
    variances = np.maximum(((scaled - centre) @ axes).var(axis=0), _LEAST_VARIANCE)
    residual = float(variances[count:].mean()) if count < len(axes) else 1.0
    explained = float(shares[count - 1])
    return PCAModel(mean, scale, axes[:, :count], variances[:count], residual, explained, centre)


def with_mixture(model: PCAModel, healthy: Array, gaussians: int) -> PCAModel:
    """The same model, with so many Gaussians fitted to the healthy rows' components."""
    fitted = _fit_mixture(_mixture_points(model, healthy), gaussians)
    mixture = Mixture(fitted.weights_, fitted.means_, fitted.precisions_cholesky_)
    return replace(model, mixture=mixture)


def mixture_criteria(model: PCAModel, healthy: Array, settings: Health) -> list[float]:
    """AIC or BIC for 1, 2, ... Gaussians."""
    points = _mixture_points(model, healthy)
    largest = max(min(settings.max_mixture, len(points) // _ROWS_PER_GAUSSIAN), 1)
    mixtures = (_fit_mixture(points, size) for size in range(1, largest + 1))
    return [float(getattr(mixture, settings.criterion)(points)) for mixture in mixtures]


def _mixture_points(model: PCAModel, healthy: Array) -> Array:
    return model.components(at_random(healthy, _MIXTURE_ROWS))[:, :_MIXTURE_COMPONENTS]


def _fit_mixture(points: Array, gaussians: int) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(
        gaussians, reg_covar=_LEAST_VARIANCE, init_params="k-means++", random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(points)  # its limits are measured, converged or not


def held_out_scores(
    rows: HealthyRows, fit: Callable[[Array], PCAModel], scorings: list[Scoring]
) -> Array:
    """Scorings × rows, each row by a model fitted without its block."""
    scores, block = np.empty((len(scorings), len(rows))), rows.blocks_of_machines()
    for held_out in (block == number for number in np.unique(block)):
        model = fit(rows.values[~held_out])
        scores[:, held_out] = [scoring(model, rows.values[held_out]) for scoring in scorings]
    return scores


def alarm_limits(scores: Array, policy: Policy, rates: list[float]) -> Array:
    """For each rate, the score over which the alarm is on for that share of these rows."""
    return np.asarray(np.quantile(policy.sustained(scores).clip(0), 1 - np.array(rates)) + 1e-9)


@dataclass(frozen=True)
class PCAFitter:
    """The published set-up, as the params ask for it."""

    rows: HealthyRows
    basis: Array | None  # all training rows, if they set the scale and the axes
    settings: Health

    def criteria(self, components: float) -> list[float]:
        """As `mixture_criteria`."""
        model = fit_pca(self.rows.values, components, self.basis)
        return mixture_criteria(model, self.rows.values, self.settings)

    def fit(
        self, components: float, gaussians: int, scorings: list[Scoring]
    ) -> tuple[PCAModel, Array]:
        """The model, with no mixture if `gaussians` is 0; and healthy scores to set limits by."""

        def fitted(healthy: Array) -> PCAModel:
            model = fit_pca(healthy, components, self.basis)
            return with_mixture(model, healthy, gaussians) if gaussians else model

        model = fitted(self.rows.values)
        if self.settings.limits_on == "unseen":
            return model, held_out_scores(self.rows, fitted, scorings)
        return model, np.array([scoring(model, self.rows.values) for scoring in scorings])
