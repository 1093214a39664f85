"""Array types that an archive can store, and a few operations used everywhere."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import AfterValidator


def _numeric(value: Any) -> NDArray[Any]:
    if (array := np.asarray(value)).dtype.kind not in "biuf":
        raise ValueError("an array must hold numbers")
    return array


def _instance_of(kind: type) -> AfterValidator:
    def check(value: Any) -> Any:
        if not isinstance(value, kind):
            raise ValueError(f"it must be a {kind.__name__}")
        return value

    return AfterValidator(check)


if TYPE_CHECKING:
    Array = NDArray[Any]
    Blob = bytes
    Table = pd.DataFrame
else:
    Array = Annotated[Any, AfterValidator(_numeric)]
    Blob = Annotated[Any, _instance_of(bytes)]
    Table = Annotated[Any, _instance_of(pd.DataFrame)]


def runs(keys: Array) -> Iterator[slice]:
    """The stretches over which `keys` keeps one value."""
    if len(keys):
        edges = (np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist()
        yield from (slice(*ends) for ends in pairwise([0, *edges, len(keys)]))


def evenly(count: int, most: int) -> Array:
    """At most `most` positions below `count`, evenly spread."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def at_random(rows: Array, most: int, seed: int = 0) -> Array:
    """At most `most` of `rows`, in their order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), most, replace=False))]


def weighted_sample(label: Array, most: int, seed: int = 0) -> tuple[Array, Array]:
    """At most `most` rows, failures kept first, and how many rows each one stands for."""
    failed, healthy = np.flatnonzero(label == 1), np.flatnonzero(label != 1)
    kept_failed = at_random(failed, max(most // 3, most - len(healthy)), seed)
    kept_healthy = at_random(healthy, most - len(kept_failed), seed)
    rows = np.sort(np.concatenate([kept_failed, kept_healthy]))
    shares = len(failed) / max(len(kept_failed), 1), len(healthy) / max(len(kept_healthy), 1)
    return rows, np.where(label[rows] == 1, *shares)


def ratio(top: Any, bottom: Any, empty: float = np.nan) -> Array:
    """`top / bottom`, and `empty` where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.not_equal(bottom, 0), np.true_divide(top, bottom), empty)


def medians(values: Array) -> Array:
    """Each column's median over its readings; 0 for a column that has none."""
    ordered = np.sort(values, axis=0)  # NaN sorts last
    count, columns = np.isfinite(values).sum(axis=0), np.arange(values.shape[1])
    return np.nan_to_num((ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2)


def mean_and_scale(values: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation over its readings. A constant's scale is 1."""
    count = np.isfinite(values).sum(axis=0)
    mean = ratio(np.nansum(values, axis=0), count, 0.0)
    scale = np.sqrt(ratio(np.nansum((values - mean) ** 2, axis=0), count, 0.0))
    return mean, np.where(scale > 1e-10 * np.abs(mean) + 1e-30, scale, 1.0)


def z_scores(values: Array) -> Array:
    """Standardised columns, a missing reading counting as the mean."""
    mean, scale = mean_and_scale(values)
    return np.nan_to_num((values - mean) / scale)


def varying(values: Array) -> Array:
    """Which columns hold at least two different readings."""
    return np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)


def beside(table: pd.DataFrame, sensors: pd.DataFrame) -> pd.DataFrame:
    """Row by row. A sensor that has the name of one of the table's columns is marked."""
    marked = sensors.rename(columns=lambda name: f"{name} (sensor)" if name in table else name)
    return pd.concat([own.reset_index(drop=True) for own in (table, marked)], axis=1)


def elbow(counts: Array, inertia: Array) -> int:
    """The count at which a falling curve sags furthest below the chord between its ends."""
    chord = np.interp(counts, counts[[0, -1]], inertia[[0, -1]])
    return int(counts[np.argmax(chord - inertia)])
