"""The one comparison of candidates: on identical folds, and never trusting a win within noise."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from forewarn.core import parallel
from forewarn.core.arrays import Array

Candidate = TypeVar("Candidate")
Result = TypeVar("Result")


def cross_validate(
    fit_and_test: Callable[[Any, tuple[Candidate, int]], Result],
    candidates: Sequence[Candidate],
    folds: Sequence[int],
    shared: Any,
) -> list[list[Result]]:
    """By candidate and fold: `fit_and_test(shared, (candidate, fold))`, run in parallel."""
    tasks = [(candidate, fold) for candidate in candidates for fold in folds]
    results = list(parallel.each(fit_and_test, tasks, shared, "cross-validation fits"))
    return [results[at * len(folds) : (at + 1) * len(folds)] for at in range(len(candidates))]


def is_clear_gain(gains: Array, least: float = 0) -> bool:
    """Whether the mean of these gains by fold exceeds its standard error and `least`."""
    error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else 0
    return bool(gains.mean() > max(error, least))


def simplest_of_the_best(losses: Sequence[Array], tolerance: float = 0) -> int:
    """The first candidate that the best does not clearly beat, given each one's losses by fold.

    List the simplest first. Losses within `tolerance`, as a share of the best, count as equal.
    """
    best = min(losses, key=np.mean)
    least = tolerance * abs(float(best.mean()))
    return next(at for at, loss in enumerate(losses) if not is_clear_gain(loss - best, least))
