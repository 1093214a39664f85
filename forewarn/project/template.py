"""The files that every project gets. Their one source is the checkout; a wheel carries a copy."""

import json
import re
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

import forewarn
from forewarn.core.files import atomic
from forewarn.project.stamp import STAMP, library_stamp

EXAMPLES = ["milling", "fleet", "column", "ai4i", "turbofan", "pump"]

_PACKAGE = Path(forewarn.__file__).parent
TEMPLATE = _PACKAGE / "_template" if (_PACKAGE / "_template").is_dir() else _PACKAGE.parent
SHIPPED = Path("stages/shipped.json")  # tells `upgrade` which files the user has edited
SETTINGS = [".gitignore", ".gitattributes", ".dvcignore", ".dvc/.gitignore"]
PARAMS_HEADING = "Check the sections above the dashed line. Then run `dvc repro`."
PARAMS_FORMAT = "params format"  # its key in SHIPPED; forewarn 0.1 wrote none

# DVC looks for no data/raw.dvc if it takes data/ itself for ignored, as it does under `/data/*`.
# To git, `/data/?*` means the same.
HIDING_PATTERN = re.compile(r"^((?:\*\*)?/?data/)\*+ *$", re.MULTILINE)


def text_of(name: str) -> str:
    """A file of the template, by its path in the checkout."""
    return (TEMPLATE / name).read_text("utf-8")


def digest_of(text: str) -> str:
    """What SHIPPED notes of a file."""
    return sha256(text.encode()).hexdigest()[:16]


def pipeline_files() -> dict[str, str]:
    """The stages and dvc.yaml, in which a stamp stands for the library's modules."""
    modules = sorted(path.name for path in (TEMPLATE / "stages").glob("*.py"))
    files = {f"stages/{name}": text_of(f"stages/{name}") for name in modules}
    files["dvc.yaml"] = text_of("dvc.yaml").replace("- forewarn\n", f"- {STAMP.as_posix()}\n")
    digests = {name: digest_of(text) for name, text in (files | optional_files()).items()}
    shipped = json.dumps(digests | {PARAMS_FORMAT: 2}, indent=1)
    return files | {SHIPPED.as_posix(): shipped + "\n", STAMP.as_posix(): library_stamp() + "\n"}


def optional_files() -> dict[str, str]:
    """The Makefile and README, which give way to any that the user has."""
    paths = sorted(Path(__file__).with_name("files").iterdir())
    return {path.name: path.read_text("utf-8") for path in paths if path.is_file()}


def add_settings(folder: Path) -> None:
    """Write the ignore and attribute files, keeping the lines that the user has in them."""
    for name in SETTINGS:
        # Unlike the checkout's, a project's raw data is DVC's to track, not git's.
        ours = text_of(name).replace("!/data/raw\n", "").splitlines()
        # As Latin-1, any bytes pass through unchanged.
        text = (folder / name).read_text("latin-1") if (folder / name).exists() else ""
        theirs = HIDING_PATTERN.sub(r"\1?*", text).removesuffix("\n").split("\n") if text else []
        added = [line for line in ours if line not in theirs]
        if "/data/?*" in added:  # an exception counts only after its pattern
            added = [line for line in ours if line in added or line.startswith("!")]
        if any(added) or HIDING_PATTERN.search(text):
            with atomic(folder / name) as partial:
                partial.write_bytes("\n".join([*theirs, *added, ""]).encode("latin-1"))


def requirement() -> str:
    """The line that installs the forewarn which is running."""
    origin = json.loads(distribution("forewarn").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"forewarn @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"forewarn @ {origin['url']}" if origin else f"forewarn=={forewarn.__version__}"
