import shutil

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from forewarn.core.files import write_csv
from forewarn.project.examples import PUBLIC
from forewarn.project.simulate.column import column
from forewarn.project.simulate.milling import milling
from tests.project import FEW_CANDIDATES, MIRROR, QUICK, Project

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SMALLER = {"milling": lambda: milling(3_000), "column": lambda: column(10, 2_500)}


def require_public_data():
    if not MIRROR.is_dir():
        pytest.skip("FOREWARN_DATA_MIRROR does not name a folder of the public data")


@pytest.fixture
def mirror():
    require_public_data()
    return MIRROR


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """An example that has run with quick params. All workers share it, so do not change it."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent

    def example(name):
        if name in PUBLIC:
            require_public_data()
        project = Project(shared / name)
        with FileLock(shared / f"{name}.lock"):
            if not (project / "report.html").exists():
                shutil.rmtree(project.folder, ignore_errors=True)
                Project.init(project.folder, name).set(**QUICK)
                if name in ("turbofan", "pump"):
                    project.set(compare=FEW_CANDIDATES, tune={"max_rows": 8_000})
                if name in SMALLER:
                    write_csv(project / f"data/raw/{name}.csv", SMALLER[name]())
                project.run()
        return project

    return example


@pytest.fixture
def copy_of(finished, tmp_path):
    return lambda name: Project(shutil.copytree(finished(name).folder, tmp_path / name))


@pytest.fixture
def project_of(tmp_path):
    """A project on these readings, as `init` would set it up but without git and DVC."""
    return lambda table, **hints: Project.bare(tmp_path / "project", table, **hints).set(**QUICK)
