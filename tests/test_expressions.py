import numpy as np
import pytest

from forewarn import ForewarnError
from forewarn.features.derived import Derived


def derive(formula, *rows):
    return Derived(["a", "b [K]"], {"c": formula}).extend(np.array(rows, float))[:, 2]


def test_rounding_hides_floating_point_noise():
    assert list(derive("a - `b [K]`", [308.7, 300.1], [308.6, 300.0])) == [8.6, 8.6]


def test_arithmetic():
    assert derive("max(a, 1) ** 2 * pi / -sqrt(b)", [3, 4]) == pytest.approx(-4.5 * np.pi)


def test_what_cannot_be_computed_is_missing():
    assert np.isnan(derive("1 / a + log(b)", [0, 1], [1, -1], [np.nan, 1])).all()
    assert np.isnan(derive("a * 9 ** 9 ** 9 ** 9", [1, 1])).all()


@pytest.mark.parametrize(
    "formula",
    ["__import__('os').getcwd()", "a.real", "a[0]", "(lambda: a)()", "open(a)", "a +", "(" * 500],
)
def test_nothing_but_arithmetic_is_accepted(formula):
    with pytest.raises(ForewarnError, match=r"features\.derived\.c: cannot read"):
        derive(formula, [1, 1])


def test_only_sensors_can_be_named():
    with pytest.raises(ForewarnError, match="'failure', which is not a sensor"):
        derive("a + failure", [1, 1])
