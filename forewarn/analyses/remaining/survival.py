"""How long lives last, from lives that may be cut short (censored) or first seen in mid-life."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaincc, gammaln, softmax

from forewarn.core.arrays import Array

# A weak lognormal prior on the Weibull shape. It keeps a fit to two or three failures finite.
_PRIOR_SHAPE, _PRIOR_SPREAD = 1.5, 1.0
_SHAPES = (0.3, 30.0)
ENOUGH_FAILURES = 10  # for one kind of life to be learned by itself
_GRID_POINTS = 21
_TINY = 1e-300


@dataclass(frozen=True)
class Lifetimes:
    """One entry a life, in clock units.

    A life whose start is unknown counts its time from its first reading, so its `entry` is 0.
    """

    entry: Array  # its age when first seen
    exit: Array  # its age when it failed or was last seen
    failed: Array
    start_known: Array

    def select(self, lives: Array) -> "Lifetimes":
        """The lives picked by a mask or by positions."""
        return Lifetimes(
            self.entry[lives], self.exit[lives], self.failed[lives], self.start_known[lives]
        )

    def alike(self, start_known: bool) -> "Lifetimes":
        """Those whose start is known, or those whose is not, if enough of them failed; else all.

        Pooling the two takes an unseen start to lie at a random age, which is false of a fleet
        that was new when its records began.
        """
        alike = self.start_known == start_known
        return self.select(alike) if self.failed[alike].sum() >= ENOUGH_FAILURES else self


def kaplan_meier(exit: Array, failed: Array, entry: Array | None = None) -> tuple[Array, Array]:
    """The distinct times of failure, and the share that survives each.

    A life is at risk after its `entry`, up to and including its `exit`.
    """
    times, failures = np.unique(exit[failed], return_counts=True)
    entered = len(exit) if entry is None else np.searchsorted(np.sort(entry), times)
    at_risk = entered - np.searchsorted(np.sort(exit), times)
    return times, np.cumprod(1 - failures / np.maximum(at_risk, failures))


def survival_at(curve: tuple[Array, Array], times: Array) -> Array:
    """A Kaplan-Meier curve's value at each time."""
    steps, survival = curve
    return np.append(1.0, survival)[np.searchsorted(steps, times, side="right")]


@dataclass(frozen=True)
class Weibull:
    """A Weibull distribution of life. A shape above 1 means wear-out, and 1 random failure."""

    shape: float
    scale: float

    @property
    def mean(self) -> float:
        """The mean life."""
        return float(self.scale * np.exp(gammaln(1 + 1 / self.shape)))

    def log_survival(self, time: Array, start_known: bool = True) -> Array:
        """The log of the chance of lasting until `time`.

        That is an age or, if the start is unknown, the time since the first reading. Such a
        machine is taken to be at a random point of its life, as renewal theory has it.
        """
        hazard = (time / self.scale) ** self.shape
        if start_known:
            return -hazard
        return np.log(gammaincc(1 / self.shape, hazard) + _TINY)

    def log_likelihood(self, lives: Lifetimes) -> float:
        """The log-likelihood of the lives, with their censoring and truncation."""
        known, unknown = lives.start_known, ~lives.start_known
        ages = lives.exit[known & lives.failed] / self.scale
        log_hazard = np.log(self.shape / self.scale) + (self.shape - 1) * np.log(ages)
        lasted = self.log_survival(lives.exit[known]) - self.log_survival(lives.entry[known])
        ended = self.log_survival(lives.exit[unknown & lives.failed]) - np.log(self.mean)
        running = self.log_survival(lives.exit[unknown & ~lives.failed], start_known=False)
        return float(log_hazard.sum() + lasted.sum() + ended.sum() + running.sum())


def _log_posterior(weibull: Weibull, lives: Lifetimes) -> float:
    prior = -0.5 * (np.log(weibull.shape / _PRIOR_SHAPE) / _PRIOR_SPREAD) ** 2
    return weibull.log_likelihood(lives) + prior


def fit_weibull(lives: Lifetimes) -> Weibull:
    """The most probable Weibull distribution. At least one life must end in a failure."""
    rough_scale = np.log(lives.exit.sum() / lives.failed.sum())
    start = np.array([0, rough_scale])
    best = minimize(
        lambda logs: -_log_posterior(Weibull(*np.exp(logs)), lives),
        start,
        method="Nelder-Mead",
        bounds=[np.log(_SHAPES), (rough_scale - 12, rough_scale + 12)],
        options={"initial_simplex": start + 0.5 * np.eye(3, 2)},
    )
    return Weibull(*map(float, np.exp(best.x)))


def plausible_weibulls(lives: Lifetimes) -> list[tuple[float, Weibull]]:
    """The posterior on a grid, as weights and distributions. Few failures leave it wide."""
    best = fit_weibull(lives)
    # About five standard errors either way, in the log of each parameter.
    steps = np.linspace(-5, 5, _GRID_POINTS) / np.sqrt(lives.failed.sum())
    shapes = best.shape * np.exp(0.8 * steps)
    grid = [
        Weibull(shape, best.scale * np.exp(step / min(shape, best.shape)))
        for shape in shapes[(shapes >= _SHAPES[0] * 0.99) & (shapes <= _SHAPES[1] * 1.01)]
        for step in steps
    ]
    # The scales lie further apart at low shapes, so each of those points stands for more.
    cell = -np.log([min(weibull.shape, best.shape) for weibull in grid])
    weights = softmax(cell + [_log_posterior(weibull, lives) for weibull in grid])
    return [pair for pair in zip(weights, grid, strict=True) if pair[0] > 1e-6]
