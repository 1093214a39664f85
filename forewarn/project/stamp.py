"""The stamp that stands for the installed library among a project's DVC dependencies."""

from hashlib import sha256
from pathlib import Path

import forewarn
from forewarn.core.errors import ForewarnError

STAMP = Path("stages/forewarn.version")


def library_stamp() -> str:
    """The version, and a digest of the library's code."""
    package, digest = Path(forewarn.__file__).parent, sha256()
    sources = [path.relative_to(package).as_posix() for path in package.rglob("*.py")]
    for name in sorted(name for name in sources if not name.startswith("_template")):
        digest.update((package / name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{forewarn.__version__}+{digest.hexdigest()[:12]}"


def require_current_stamp() -> None:
    """Results cached by one version of the library must not be mixed with another's."""
    if STAMP.exists() and (made := STAMP.read_text().strip()) != library_stamp():
        raise ForewarnError(
            f"This project is set up for forewarn {made}, but {library_stamp()} is installed. "
            "Run `forewarn upgrade`, or `pip install -r requirements.txt` to go back."
        )
