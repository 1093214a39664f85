"""Converting between engineering units. pint is imported only when two units really differ."""

import re
from functools import cache
from typing import Any

import numpy as np

from forewarn.core.arrays import Array
from forewarn.sources.expressions import rounded
from forewarn.sources.names import fold, unit_in, vocabulary, without_unit, words_in

_DEGREES = r"(?:[°º˚] ?|deg(?:rees?)?[ ._]*|grad )?"
# Plant spellings that pint lacks or, as with C for coulomb, reads otherwise.
_SPELLINGS = [
    (rf"(?i)^{_DEGREES}(?:c|celsius|℃)$", "degC"),
    (rf"(?i)^{_DEGREES}(?:f|fahrenheit|℉)$", "degF"),
    (rf"(?i)^{_DEGREES}k$", "K"),
    (r"(?i)^(?:rpm|u/min|tr/min|r/min|1/min|min-1|min⁻¹)$", "1/min"),
    (r"(?i)^(?:rps|hz)$", "1/s"),
    (r"^Nm$", "N*m"),
    (r"^kNm$", "kN*m"),
    (r"(?i)^gpm$", "gallon/min"),
    (r"(?i)^lpm$", "l/min"),
    (r"(?i)^ips$", "inch/s"),
    (r"(?i)^kw$", "kW"),
    (r"(?i)^kpa$", "kPa"),
    (r"(?i)^psi$", "psi"),
    (r"(?i)^bar$", "bar"),
    (r"\b([cm]?m|ft|in)([23])\b", r"\1**\2"),
]
# Only products and ratios of names with small powers reach pint's parser, which does arithmetic.
_FACTOR = r"(?:[^\W\d²³]+(?:\*\*[23]|[²³])?|%|1)"
_PLAIN = re.compile(rf"{_FACTOR}(?:[*/·]{_FACTOR}){{0,3}}")

_COUNTED = {
    "cycles": "cycle cycles zyklus zyklen ciclo",
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "days": "day days",
    "km": "km",
}


def _standard(unit: str) -> str:
    unit = unit.strip()
    for pattern, replacement in _SPELLINGS:
        unit = re.sub(pattern, replacement, unit)
    return unit.replace(" ", "")


def same_unit(unit: str, other: str) -> bool:
    """Whether two spellings plainly mean one unit, as 'Deg C' and '°C' do."""
    return unit == other or fold(_standard(unit)) == fold(_standard(other))


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def conversion(unit: str, wanted: str) -> tuple[float, float] | None:
    """The factor and offset from `unit` to `wanted`. None if they measure different things."""
    if same_unit(unit, wanted):
        return 1.0, 0.0
    unit, wanted = _standard(unit), _standard(wanted)
    if not (_PLAIN.fullmatch(unit) and _PLAIN.fullmatch(wanted)):
        return None
    import pint

    try:
        zero, one, two = _registry().Quantity(np.arange(3.0), unit).to(wanted).magnitude
    except (pint.PintError, ValueError, TypeError):
        return None
    is_linear = np.isclose(two - one, one - zero)  # decibels are not
    return ((two - zero) / 2, zero) if is_linear else None


def converted(values: Array, unit: str, wanted: str) -> Array | None:
    """The values in the wanted unit, or None if they cannot be."""
    if (found := conversion(unit, wanted)) is None:
        return None
    return values if found == (1, 0) else rounded(values * found[0] + found[1])


def in_other_unit(name: str, available: list[str]) -> str | None:
    """The one name that differs from `name` only by a convertible unit, as [°F] from [°C]."""
    wanted = unit_in(name)
    matches = [
        other
        for other in available
        if wanted
        and fold(without_unit(other)) == fold(without_unit(name))
        and unit_in(other)
        and conversion(unit_in(other), wanted)
    ]
    return matches[0] if len(matches) == 1 else None


def counted_unit(name: str) -> str:
    """What a numeric time column counts, as far as its name says."""
    named = (unit for unit, words in _COUNTED.items() if words_in(name) & vocabulary(words))
    return next(named, unit_in(name) or "time units")
