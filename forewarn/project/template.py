"""The files that every project gets. Their one source is the checkout; a wheel carries a copy."""

import json
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

import forewarn
from forewarn.project.stamp import STAMP, library_stamp

EXAMPLES = ["milling", "fleet", "column", "ai4i", "turbofan", "pump"]

_PACKAGE = Path(forewarn.__file__).parent
TEMPLATE = _PACKAGE / "_template" if (_PACKAGE / "_template").is_dir() else _PACKAGE.parent
SHIPPED = Path("stages/shipped.json")  # tells `upgrade` which files the user has edited
SETTINGS = [".gitignore", ".gitattributes", ".dvcignore", ".dvc/.gitignore"]


def text_of(name: str) -> str:
    return (TEMPLATE / name).read_text("utf-8")


def digest_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def pipeline_files() -> dict[str, str]:
    """The stages and dvc.yaml, in which a stamp stands for the library's modules."""
    modules = sorted(path.name for path in (TEMPLATE / "stages").glob("*.py"))
    files = {f"stages/{name}": text_of(f"stages/{name}") for name in modules}
    files["dvc.yaml"] = text_of("dvc.yaml").replace("- forewarn\n", f"- {STAMP.as_posix()}\n")
    shipped = json.dumps({name: digest_of(text) for name, text in files.items()}, indent=1)
    return files | {SHIPPED.as_posix(): shipped + "\n", STAMP.as_posix(): library_stamp() + "\n"}


def settings_files() -> dict[str, str]:
    """Unlike the checkout's, a project's raw data is DVC's to track, not git's."""
    return {name: text_of(name).replace("!/data/raw\n", "") for name in SETTINGS}


def requirement() -> str:
    """The line that installs the forewarn which is running."""
    origin = json.loads(distribution("forewarn").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"forewarn @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"forewarn @ {origin['url']}" if origin else f"forewarn=={forewarn.__version__}"
