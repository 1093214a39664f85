"""Running git and DVC."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from forewarn.core.errors import ForewarnError


def git(folder: Path, *arguments: str) -> str | None:
    """Its output, or None if it fails or git is not installed."""
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout).strip()


def dvc(folder: Path, *arguments: str) -> None:
    """Run DVC with this Python first on the path, which is where stages look for theirs."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    done = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments],
        cwd=folder,
        env={**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1", "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        said = done.stderr.strip().splitlines()
        ours = [line.removeprefix("error: ") for line in said if line.startswith("error: ")]
        raise ForewarnError(f"`dvc {' '.join(arguments)}` failed: {' '.join(ours or said[-3:])}")
