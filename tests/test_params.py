import pytest

from forewarn import ForewarnError
from forewarn.core.clock import Clock
from forewarn.project.create import example_params
from forewarn.project.params_file import load_params, parse_params, read_yaml, render_params
from forewarn.project.template import EXAMPLES
from tests.project import ROOT

DATA = {"data": {"path": "data/raw/a.csv", "sensors": ["a"]}}


@pytest.mark.parametrize(
    ("tree", "said"),
    [
        ({"threshold": {"min_recal": 0.8}}, "'threshold.min_recal'.*'threshold.min_recall'"),
        ({"treshold": {}}, "'treshold' is not a param. Did you mean 'threshold'"),
        ({"split": {"min_recall": 0.8}}, "Did you mean 'threshold.min_recall'"),
        ({"threshold": {"min_recall": 80}}, "threshold.min_recall cannot be 80"),
        ({"threshold": {"rule": "cheap"}}, "'recall' or 'cost'"),
        ({"label": {"horizon": 30}}, "a horizon needs one of"),
        ({"label": {"column": "f", "horizon": "soon"}}, "label.horizon.*24h"),
        ({"alarm": {"k": 4, "n": 3}}, "k cannot be more than n"),
        ({"read": {"timezone": "Mars"}}, "Europe/Berlin"),
        ({"split": 3}, "split must hold indented"),
    ],
)
def test_a_wrong_param_is_named(tree, said):
    with pytest.raises(ForewarnError, match=said):
        parse_params(DATA | tree)


def test_yaml_is_read_as_dvc_reads_it(tmp_path):
    (path := tmp_path / "params.yaml").write_text("a: 1e-5\nb: no\n")
    assert read_yaml(path) == {"a": 1e-5, "b": "no"}


def test_yaml_builds_no_object(tmp_path):
    (path := tmp_path / "params.yaml").write_text("data: !!python/object/apply:os.getcwd []\n")
    with pytest.raises(ForewarnError, match="line 1"):
        load_params(path)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_default_is_written_out_and_reads_back(name, tmp_path):
    (path := tmp_path / "params.yaml").write_text(example_params(name), "utf-8")
    params = load_params(ROOT / f"examples/{name}/params.yaml")
    assert load_params(path) == params
    assert read_yaml(path) == params.model_dump(exclude={"custom"})


@pytest.mark.parametrize("name", ["2024-01-01", "null", "1e5", "a: b # c", "[K]", "true", "°C"])
def test_any_column_name_survives_the_params_file(name, tmp_path):
    params = parse_params({"data": {"path": "a.csv", "sensors": [name]}})
    (path := tmp_path / "params.yaml").write_text(render_params(params), "utf-8")
    assert read_yaml(path)["data"]["sensors"] == [name]


def test_lengths_need_the_units_of_their_clock():
    assert Clock("dates", 60).readings("2h", "key") == 120
    assert Clock("counter").span("30 cycles", "key") == 30
    with pytest.raises(ForewarnError, match="24 of what"):
        Clock("dates").span(24, "key")
    with pytest.raises(ForewarnError, match="no dates"):
        Clock("counter").span("24h", "key")


def test_the_first_screen_has_the_question_the_costs_and_the_columns_however_many_sensors():
    data = {"path": "a.csv", "sensors": [f"sensor {number}" for number in range(200)]}
    text = render_params(parse_params({"data": data, "label": {"column": "failed"}}))
    first = "\n".join(text.splitlines()[:45])
    for key in ("column", "horizon", "cost_missed", "unit", "time", "conditions", "running"):
        assert f"  {key}: " in first


def test_the_released_params_open():
    assert load_params(ROOT / "tests/format_1/params.yaml").data.sensors


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(tmp_path, encoding):
    (path := tmp_path / "params.yaml").write_text("data: {path: °.csv}\n", encoding)
    with pytest.raises(ForewarnError, match="Save it as UTF-8"):
        load_params(path)


# What an example may say: its columns and files, its physics, and a benchmark's protocol.
DESCRIBING = ("data.", "label.", "read.", "log.", "tables.", "quality.", "report.", "features.")
PROTOCOLS = {
    "ai4i": {"threshold.rule", "threshold.min_recall"},
    "turbofan": {"health.bands"},
    "pump": {"history.baseline", "health.scope"},
    "column": {"forecast.signal", "forecast.limit"},
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_tunes_nothing(name):
    sections = read_yaml(ROOT / f"examples/{name}/params.yaml")
    keys = {f"{section}.{key}" for section, values in sections.items() for key in values}
    assert {key for key in keys if not key.startswith(DESCRIBING)} <= PROTOCOLS.get(name, set())
