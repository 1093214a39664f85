"""`forewarn init`: a ready DVC project. Nothing is written until the data has been understood."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from forewarn.core.errors import ForewarnError
from forewarn.core.files import write_text
from forewarn.core.outputs import RAW
from forewarn.project import template
from forewarn.project.git import dvc, git
from forewarn.project.params_file import load_params, render_params
from forewarn.project.survey.hints import Hints
from forewarn.sources.files import tables_in


def example_params(name: str) -> str:
    """The text of an example's params.yaml, with every default written out."""
    return render_params(
        load_params(template.TEMPLATE / "examples" / name / "params.yaml"), template.PARAMS_HEADING
    )


def create_project(folder: Path, example: str | None, hints: Hints) -> list[str]:
    """Make the project from an example, or else from the hints. Returns what to tell the user."""
    files = template.pipeline_files() | {
        "requirements.txt": template.requirement() + "\n",
        ".dvc/config": template.text_of(".dvc/config"),
    }
    _require_free(folder, ["params.yaml", *files, "data/raw.dvc"])
    with TemporaryDirectory() as scratch:
        if example:
            from forewarn.project.examples import write_example_data

            write_example_data(example, Path(scratch), folder / RAW)
            said, files["params.yaml"] = [], example_params(example)
            data = {
                path.relative_to(scratch): path
                for path in Path(scratch).rglob("*")
                if path.is_file()
            }
        else:
            from forewarn.project.survey.survey import survey

            places = _places(folder, hints)
            found = survey(
                hints, {source: (RAW / place).as_posix() for source, place in places.items()}
            )
            said = found.lines
            files["params.yaml"] = render_params(found.params, template.PARAMS_HEADING, found.notes)
            data = {
                place / file.relative_to(source): file
                for source, place in places.items()
                for file in tables_in(source)
            }
        _write(folder, files, data)
    if not str(folder.resolve()).isascii():
        said.append(
            "DVC cannot queue experiments while the path of its cache has letters beyond ASCII. "
            "Before a sweep, move the project, or its cache with `dvc cache dir --local DIR`."
        )
    return [*said, f"Created {folder}. Next: cd {shlex.quote(str(folder))} && dvc repro"]


def _require_free(folder: Path, names: list[str]) -> None:
    if folder.is_file():
        raise ForewarnError(f"{folder} is a file. Name a folder for the project.")
    for name in names:
        if (folder / name).exists():
            raise ForewarnError(
                f"{folder / name} exists, and init overwrites nothing. Choose another folder."
            )


def _places(folder: Path, hints: Hints) -> dict[Path, Path]:
    """Where in data/raw each of the user's files or folders goes."""
    places: dict[Path, Path] = {}
    raw = (folder / RAW).resolve()
    assert hints.data
    for role, source in [("data", hints.data), *hints.other_files]:
        if source.resolve().is_relative_to(raw):
            places[source] = source.resolve().relative_to(raw)
        elif source not in places:
            # DVC would read ${...} in a path as a reference to a param.
            place = Path(Path(os.path.abspath(source)).name.replace("$", "_"))  # noqa: PTH100
            while place in places.values():
                place = Path(role) / place
            places[source] = place
    return places


def _write(folder: Path, files: dict[str, str], data: dict[Path, Path]) -> None:
    copies = {folder / RAW / place: source for place, source in data.items()}
    for target, source in list(copies.items()):
        if target.exists():
            if target.read_bytes() != source.read_bytes():
                raise ForewarnError(f"{target} exists, and init overwrites nothing. Move it away.")
            del copies[target]
    optional = template.optional_files()
    files = files | {name: text for name, text in optional.items() if not (folder / name).exists()}
    was_empty = not folder.exists() or not any(folder.iterdir())
    try:
        for target, source in copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        for name, text in files.items():
            write_text(folder / name, text)
        template.add_settings(folder)
        _track(folder, [*files, *template.SETTINGS, "data/raw.dvc"])
    except BaseException:  # leave nothing that would make a second try refuse
        for path in [*copies, *(folder / name for name in [*files, "data/raw.dvc"])]:
            with suppress(OSError):
                path.unlink()
        if was_empty:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _track(folder: Path, names: list[str]) -> None:
    """In a repository of the user's own, committing is left to them."""
    in_repository = git(folder, "rev-parse", "--git-dir") and not git(
        folder, "check-ignore", "dvc.yaml"
    )
    created = not in_repository and git(folder, "init", "--initial-branch=main") is not None
    if not in_repository and not created:
        dvc(folder, "config", "--local", "core.no_scm", "true")
    dvc(folder, "add", RAW.as_posix())
    if created:
        identity = {"user.name": "forewarn", "user.email": "forewarn@localhost"}
        missing = [
            f"{key}={value}" for key, value in identity.items() if not git(folder, "config", key)
        ]
        git(folder, "add", "--", *names)
        options = [part for setting in missing for part in ("-c", setting)]
        git(folder, *options, "commit", "--quiet", "--message", "Start a forewarn project")
