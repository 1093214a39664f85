"""A quick part of the scoreboard: default params on public data, beside textbook monitors."""

from benchmarks.scoreboard import health


def figures(measure, scratch):
    return {row.metric: row for row in measure(scratch)}


def test_tennessee_eastman_from_its_500_normal_rows(mirror, tmp_path):
    found = figures(health.tennessee_eastman, tmp_path)
    assert found["detection"].forewarn >= 0.81
    assert found["false alarms"].forewarn <= 0.016
    assert found["detection"].forewarn > found["detection at our false alarms"].plain


def test_the_water_network(mirror, tmp_path):
    found = figures(health.water, tmp_path)["score S at our false alarms"]
    assert found.forewarn >= max(found.plain, 0.9)
