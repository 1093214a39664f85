"""Numbers that loggers write in place of a reading, such as -9999."""

import numpy as np

from forewarn.core.arrays import Array

_NINES = [999, 999.9, 999.99, 9_999, 9_999.9, 9_999.99, 99_999, 999_999, 9_999_999]
_REGISTER_ENDS = [2**15 - 1, -(2**15), -(2**15) + 1, 2**16 - 1, 2**31 - 1, -(2**31), 2**32 - 1]
_CODES = np.array(
    [
        *(sign * code for code in _NINES for sign in (1, -1)),
        *(end / divisor for end in _REGISTER_ENDS for divisor in (1, 10, 100)),
        *(-1, -99, -99.9, -273.15, -999.25),
    ],
    np.float32,  # as a logger may have stored them
)
_OVERFLOW = 1e30
_RANGES_AWAY = 3


def _is_code(values: Array) -> Array:
    bounded = values.clip(-_OVERFLOW, _OVERFLOW)
    return np.isin(bounded.astype(np.float32), _CODES) | (np.abs(bounded) == _OVERFLOW)


def find_sentinels(values: Array, usual_range: Array | None = None) -> Array:
    """Which of rows × sensors are a customary code, far outside their sensor's range.

    `usual_range` is (lowest, highest) × sensors; by default, that of the readings that are no code.
    """
    if usual_range is None:
        plain = np.where(_is_code(values), np.nan, values)
        usual_range = np.array(
            [np.fmin.reduce(plain, initial=np.nan), np.fmax.reduce(plain, initial=np.nan)]
        )
    lowest, highest = usual_range
    with np.errstate(invalid="ignore"):  # a sensor with no readings has no range
        reach = _RANGES_AWAY * (highest - lowest) + 1
        far = (values < lowest - reach) | (values > highest + reach)
    far[far] = _is_code(values[far])
    return np.asarray(far)
