"""`forewarn compare`."""

from dataclasses import replace

import pandas as pd
import pytest

from forewarn import ForewarnError
from forewarn.bundle.bundle import load_bundle, save_bundle
from forewarn.cli import main
from forewarn.project.simulate.fleet import fleet
from forewarn.service.compare import compare
from tests.serving import MODEL

BUNDLE = load_bundle(MODEL)


def with_policy(**changes):
    risk = BUNDLE.models["risk"]
    changed = replace(risk, policy=replace(risk.policy, **changes))
    return replace(BUNDLE, models=BUNDLE.models | {"risk": changed})


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """Another fleet, a year after the model's."""
    folder, year = tmp_path_factory.mktemp("later"), pd.Timedelta(days=365)
    readings, log = fleet(14, 1_800, seed=7)
    readings["Time"] += year
    log[["Start", "End"]] += year
    for name, table in [("readings", readings), ("log", log)]:
        table.assign(Pump="N" + table["Pump"]).to_parquet(folder / f"{name}.parquet")
    return folder / "readings.parquet", folder / "log.parquet"


def test_a_model_is_no_better_than_itself(later):
    comparison = compare(BUNDLE, BUNDLE, *later, new=True)
    assert {found.verdict for found in comparison.differences} == {"within noise"}
    assert all(found.base == found.rev for found in comparison.differences)
    assert comparison.differences[0].base > 0.7


def test_a_candidate_that_misses_failures_is_worse(later, tmp_path, capsys):
    save_bundle(tmp_path / "deaf", with_policy(k=150, n=150))
    arguments = [MODEL, tmp_path / "deaf", later[0], "--repairs", later[1], "--new"]
    with pytest.raises(SystemExit):
        main(["compare", *map(str, arguments), "--fail-on-worse"])
    assert "**Worse:** alarm: share of failures caught." in capsys.readouterr().out


def test_without_failures_there_is_no_verdict_but_a_lost_alarm_is_told(later):
    candidate = replace(BUNDLE, models={"risk": BUNDLE.models["risk"]})
    comparison = compare(BUNDLE, candidate, later[0], None, new=True)
    assert (comparison.differences, list(comparison.unjudged)) == ([], ["alarm"])
    assert comparison.lost == ["health_alarm", "warning"]


def test_readings_that_a_model_was_trained_on_are_not_judged(later):
    newer = replace(BUNDLE, provenance=BUNDLE.provenance | {"trained_until": "2027-01-01 00:00:00"})
    with pytest.raises(ForewarnError, match="no reading in service after 2027-01-01"):
        compare(BUNDLE, newer, *later, new=True)


def test_snapshots_are_compared_row_by_row():
    bundle, path = (
        load_bundle(MODEL.with_name("snapshots.forewarn")),
        MODEL.with_name("snapshots.csv"),
    )
    comparison = compare(bundle, bundle, path, None, new=False)
    assert not comparison.is_worse
    assert comparison.differences or comparison.unjudged
