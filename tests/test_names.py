import pytest

from forewarn.sources.names import find
from forewarn.sources.units import counted_unit


@pytest.mark.parametrize(
    ("name", "other"),
    [("P-007", "p7"), ("Pump #1", "PUMP_1"), ("P-11-1", "p11/01"), ("7", "7.0"), ("T", "T [K]")],
)
def test_spellings_of_one_name_match(name, other):
    assert find(name, [other]) == other


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("P10.3", "P103"),
        ("P-11-1", "P-1-11"),
        ("P1.05", "P1.5"),
        ("pA", "Pa"),
        ("Power [mW]", "Power [MW]"),
        ("Bus V+", "Bus V-"),
        ("T [K]", "T [°C]"),
    ],
)
def test_different_names_do_not_match(name, other):
    assert find(name, [other]) is None
    assert find(other, [name]) is None


def test_a_name_that_could_mean_two_matches_neither():
    assert find("p1", ["P-1", "P-01"]) is None


@pytest.mark.parametrize(
    ("column", "unit"),
    [("time_s", "s"), ("Operating hours", "h"), ("Cycle", "cycles"), ("Odometer [mi]", "mi"),
     ("t", "time units")],
)  # fmt: skip
def test_a_numeric_time_is_told_in_the_unit_that_its_name_gives(column, unit):
    assert counted_unit(column) == unit
