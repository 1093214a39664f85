"""What keeps DVC's cache honest, and the library in layers."""

import ast
import builtins
import io
import os
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import pytest

from forewarn.project.create import example_params
from forewarn.project.examples import write_example_data
from forewarn.project.params_file import load_params, read_yaml
from tests.project import ROOT, STAGES

PIPELINE = read_yaml(ROOT / "dvc.yaml")["stages"]
LAYERS = [
    "core", "sources", "dataset", "features", "alarms", "models", "checks", "scoring",
    "presentation", "analyses", "bundle", "service", "report", "project", "cli",
]  # fmt: skip


def test_each_stage_depends_on_the_library_and_its_module():
    for name, stage in PIPELINE.items():
        assert {"forewarn", f"stages/{name}.py"} <= set(stage["deps"])


class Spy:
    """Params that note which of their sections and keys are read."""

    def __init__(self, params, declared):
        self.params, self.declared = params, declared

    def __getattr__(self, name):
        keys = [key.partition(".")[2] for key in self.declared if key.partition(".")[0] == name]
        assert keys, f"the stage reads the undeclared param {name}"
        value = getattr(self.params, name)
        return value if "" in keys else Spy(value, keys)


@pytest.mark.parametrize(
    ("example", "stages"),
    [
        ("milling", [name for name in STAGES if name not in ("forecast", "remaining")]),
        ("column", ["forecast"]),
        ("fleet", ["remaining"]),
    ],
)
def test_each_stage_declares_the_params_and_files_that_it_uses(
    copy_of, monkeypatch, example, stages
):
    project, opened, real_open = copy_of(example), set(), io.open

    def noting(file, *arguments, **options):
        if isinstance(file, str | Path) and not os.path.isabs(file):  # noqa: PTH117
            opened.add(Path(str(file).removesuffix(".partial")))
        return real_open(file, *arguments, **options)

    for name in stages:
        declared, params = PIPELINE[name], load_params(project / "params.yaml")
        opened.clear()
        with chdir(project.folder), monkeypatch.context() as patch:
            patch.setattr(io, "open", noting)
            patch.setattr(builtins, "open", noting)
            import_module(f"stages.{name}").main(Spy(params, declared["params"]))
        entries = [*declared["deps"], *declared["outs"], *declared.get("metrics", [])]
        paths = [own if isinstance(own, str) else next(iter(own)) for own in entries]
        assert opened
        assert not [own for own in opened if not any(map(own.is_relative_to, paths))], name


def test_each_package_imports_only_those_before_it():
    for path in (ROOT / "forewarn").glob("*/**/*.py"):
        package = path.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("forewarn."):
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(package), path


def test_the_checkout_is_the_milling_example(tmp_path):
    write_example_data("milling", tmp_path, tmp_path)
    assert (tmp_path / "milling.csv").read_bytes() == (ROOT / "data/raw/milling.csv").read_bytes()
    (tmp_path / "params.yaml").write_text(example_params("milling"), "utf-8")
    ours, example = (read_yaml(folder / "params.yaml") for folder in (ROOT, tmp_path))
    assert {name: list(own) for name, own in ours.items()} == {
        name: list(own) for name, own in example.items()
    }


def test_help_imports_no_heavy_library(finished):
    imported = finished("milling").call("python", "-X", "importtime", "-m", "forewarn", "--help")
    assert "typer" in imported.stderr
    assert not [name for name in ("numpy", "pydantic", "dvc") if name in imported.stderr]
