"""A forewarn project in a folder, driven as a user would or, for speed, within this process."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import forewarn
from forewarn.analyses import analyses
from forewarn.analyses.prepared import PreparedData
from forewarn.core import archive, outputs
from forewarn.core.files import write_csv, write_text
from forewarn.dataset.partitions import Partitions
from forewarn.dataset.split import Split
from forewarn.project import stage
from forewarn.project.create import create_project
from forewarn.project.params_file import dumped, read_yaml, render_params
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.survey import survey

ROOT = Path(__file__).parent.parent
STAGES = list(read_yaml(ROOT / "dvc.yaml")["stages"])
MIRROR = Path(os.environ.get("FOREWARN_DATA_MIRROR") or "/nonexistent").resolve()


_GIT_IDENTITY = {
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "user.name",
    "GIT_CONFIG_VALUE_0": "forewarn",
    "GIT_CONFIG_KEY_1": "user.email",
    "GIT_CONFIG_VALUE_1": "forewarn@localhost",
}
FEW_CANDIDATES = {"candidates": ["logistic", "forest", "xgboost"]}
QUICK = {
    "compare": {"forest_trees": 20, "boosting_rounds": 40, "max_rows": 3_000},
    "tune": {"forest_trials": 0, "xgboost_trials": 2, "max_rows": 20_000},
    "evaluate": {"resamples": 200},
    "explain": {"repeats": 2, "max_rows": 1_000},
    "forecast": {"models": ["linear", "extra_trees"], "trees": [20], "depths": [9]},
    "cluster": {"max_k": 4},
}


def environment(**more):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, **_GIT_IDENTITY, "PATH": path, "DVC_NO_ANALYTICS": "1", **more}


def stages_until(last):
    return STAGES[: STAGES.index(last) + 1]


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def init(cls, folder, example=None, **hints):
        for role in hints.keys() & {"failures", "events", "repairs"}:
            hints[role] = hints[role] if isinstance(hints[role], tuple) else (hints[role],)
        create_project(folder, example, Hints(**hints))
        return cls(folder)

    @classmethod
    def bare(cls, folder, table, **hints):
        write_csv(data := folder / "data/raw/readings.csv", table)
        places = {data: "data/raw/readings.csv"}
        for role in hints.keys() & {"failures", "events", "repairs", "machines"}:
            place = f"data/raw/{'log' if role == 'failures' else role}.csv"
            write_csv(path := folder / place, hints[role])
            hints[role], places[path] = path if role == "machines" else (path,), place
        params = survey(Hints(data=data, **hints), places).params
        write_text(folder / "params.yaml", render_params(params))
        shutil.copy(ROOT / "dvc.yaml", folder)
        return cls(folder)

    def __truediv__(self, name):
        return self.folder / name

    def set(self, **sections):
        params = read_yaml(self / "params.yaml")
        for name, values in sections.items():
            params[name] = params.get(name, {}) | values
        write_text(self / "params.yaml", dumped(params))
        return self

    def as_in_source(self, example):
        return self.set(**read_yaml(ROOT / "examples" / example / "source.yaml"))

    def run(self, *stages):
        """Without DVC, and without importing the libraries anew for each stage."""
        with chdir(self.folder):
            for name in stages or STAGES:
                stage.run(import_module(f"stages.{name}").main)
        return self

    def call(self, *command, check=True, input=None, **env):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=environment(**env),
            input=input,
            capture_output=True,
            encoding="utf-8",
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def commit(self):
        self.call("git", "add", "--all")
        self.call("git", "commit", "--message", "Record the results")
        return self

    def outputs(self):
        names = ["data/*.*", "data/readings/*", "data/frozen/*", "data/studies/*", "metrics/*"]
        names += ["plots/**/*.*", "tables/*", "models/*", "report.html"]
        found = (path for name in names for path in self.folder.glob(name))
        return {
            own.relative_to(self.folder): own.read_bytes() for own in found if own.suffix != ".dvc"
        }

    def metrics(self, name):
        return json.loads((self / f"metrics/{name}.json").read_text())

    def result(self, name, kind):
        """A stage's archive, or the study of the analysis of that name."""
        study = self / outputs.study(name)
        return archive.load(study if study.exists() else self / f"data/{name}.zip", kind)

    def frozen(self, name):
        return archive.load(self / outputs.frozen_model(name), analyses()[name].model_type())

    @property
    def table(self):
        return Partitions.in_folder(self / outputs.READINGS).whole()

    @property
    def sides(self):
        return self.result("split", Split).sides(self.table)

    @property
    def data(self):
        return PreparedData.load(self.folder)

    @property
    def model(self):
        return forewarn.load(self / "models/model.forewarn")
