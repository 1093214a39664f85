"""forewarn as users get it: built, installed outside the checkout, and run through the real DVC."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.project import ROOT, Project

RELEASED = ROOT / "tests/project_0_1.zip"  # made and run by forewarn 0.1; never regenerate it


@dataclass(frozen=True)
class InstalledProject(Project):
    """Its commands see only the forewarn in `site`."""

    site: Path

    def call(self, *command, **options):
        return super().call(*command, PYTHONPATH=str(self.site), **options)

    def at(self, folder):
        return InstalledProject(folder, self.site)

    def repro(self, *stages):
        """The stages that ran."""
        return re.findall(r"Running stage '(\w+)'", self.call("dvc", "repro", *stages).stdout)

    def clone(self, folder):
        self.call("git", "clone", self.folder, folder)
        return self.at(folder)

    def tag(self, name):
        self.commit().call("git", "tag", name)
        return self


def install(folder, source):
    """Installs a copy of the checkout from a `wheel` or from `git`, and deletes that copy."""
    here, clone = InstalledProject(folder, folder / "site"), Project(folder / "source")
    left_out = shutil.ignore_patterns(".venv", ".git", "cache", "tmp", ".*_cache", "__pycache__")
    shutil.copytree(ROOT, clone.folder, ignore=left_out)
    if source == "wheel":
        clone.call("python", "-m", "hatchling", "build", "--target", "wheel")
        [package] = (clone / "dist").iterdir()
    else:
        clone.call("git", "init")
        package = f"git+{clone.commit().folder.as_uri()}"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    here.call("python", "-m", "pip", "install", *offline, "--target", "site", package)
    shutil.rmtree(clone.folder)
    where = here.call("python", "-c", "import forewarn; print(forewarn.__file__)")
    assert where.stdout.startswith(str(here.site))
    return here


def released_project(folder):
    """In git, with one commit. Its DVC cache is empty."""
    shutil.unpack_archive(RELEASED, folder)
    Project(folder).call("git", "init", "--initial-branch=main")
    return Project(folder).commit()
