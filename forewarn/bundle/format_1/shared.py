"""What the parts of a format-1 bundle share: the schema, the lives and the drift reference."""

import numpy as np

from forewarn.core.archive import Tree
from forewarn.core.arrays import Array, ratio
from forewarn.features.validity import LEAST_STUCK

KEYS = {"provenance", "schema", "policy", "baseline", "lives", "usual", "label", "log"}

_FINE_LEVELS = 30  # values within its range that a sensor needs, to be expected to move at all
_NOISY = 0.9  # the range of its means of 16 readings, as a share of the range of its readings
_STUCK_IF_NOISY = 2 * LEAST_STUCK
_STUCK_IF_SMOOTH = 20 * LEAST_STUCK


def migrate(old: Tree) -> Tree:
    """Today's `content`."""
    schema, lives, usual = old["schema"], old["lives"], old["usual"]
    features = old["risk"]["features"] if old["risk"] else None
    transforms = {
        "schema": schema,
        "validity": _validity(usual, schema),
        "derived": features["derived"]
        if features
        else {"sensors": schema["sensors"], "formulas": {}},
        "levels": features["levels"] if features else {},
        "baseline": old["baseline"],
        "lives": {
            **{key: value for key, value in lives.items() if key != "namesakes"},
            "first_reading": lives["born"],
            "successors": {name: f"{name} (test)" for name in lives["namesakes"]},
        },
    }
    kept = {key: old[key] for key in ("provenance", "label", "log")}
    return {**kept, "transforms": transforms, "drift_reference": usual}


def _validity(usual: Tree, schema: Tree) -> Tree:
    """Format 1 kept no record of rests, but its ranges of means show which sensors never rest.

    Averaging narrows the range of a sensor that moves at every reading, and leaves a set-point's.
    A sensor that had an end of its range twice in a row may rest there.
    """
    lowest, highest = usual["lowest"], usual["highest"]  # by length 1, 2, 4 ... and sensor
    ranges = highest - lowest
    sixteen, two = min(4, len(ranges) - 1), min(1, len(ranges) - 1)
    narrowing = ratio(ranges[sixteen], ranges[0], 1)
    fine = ranges[0] >= _FINE_LEVELS * _resolution(lowest[0], highest[0])
    watched = fine & (narrowing < 1 - 1e-6) & schema["series"]
    watched &= ~np.isin(schema["sensors"], schema["read"]["on_change"])
    stuck_after = np.where(narrowing < _NOISY, _STUCK_IF_NOISY, _STUCK_IF_SMOOTH)
    ends = np.array([lowest[0], highest[0]]).round(9)
    rested = np.isclose([lowest[two], highest[two]], ends, rtol=1e-9)
    return {
        "stuck_after": np.where(watched, stuck_after, np.inf),
        "rests_at": np.where(rested, ends, np.nan),
        "usual_range": ends,
    }


def _resolution(lowest: Array, highest: Array) -> Array:
    """The coarsest power of ten, at most 1, of which both are multiples."""
    resolution = np.full(len(lowest), 1e-7)
    for digits in range(6, -1, -1):
        whole = [np.abs(end - end.round(digits)) < 1e-8 for end in (lowest, highest)]
        resolution[whole[0] & whole[1]] = 10.0**-digits
    return resolution
