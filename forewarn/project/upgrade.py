"""`forewarn upgrade`: a project's pipeline brought up to the installed library."""

import json
import re
from pathlib import Path

from forewarn.core.errors import ForewarnError
from forewarn.core.files import write_text
from forewarn.project import template
from forewarn.project.create import add_settings
from forewarn.project.params_file import dumped, load_params, render_params, round_trip
from forewarn.project.stamp import STAMP, library_stamp


def upgrade_project(folder: Path) -> list[str]:
    """Keeps the params, the data and the user's own stages. Returns what to tell the user."""
    if not (folder / STAMP).exists():
        raise ForewarnError(
            f"There is no {STAMP} here. Run this in a project made by `forewarn init`."
        )
    params = _with_new_params(folder / "params.yaml")
    record = folder / template.SHIPPED
    shipped = json.loads(record.read_text("utf-8")) if record.exists() else {}
    files, said = template.pipeline_files(), []
    fresh = json.loads(files[template.SHIPPED.as_posix()])
    files["dvc.yaml"] = _with_own_stages(files["dvc.yaml"], folder / "dvc.yaml", shipped)
    write_text(folder / "params.yaml", params)
    for name, text in files.items():  # the stamp is last, so a broken-off upgrade shows
        path = folder / name
        own = path.read_text("utf-8") if path.exists() else text
        if name in fresh and own != text and template.digest_of(own) != shipped.get(name):
            if fresh[name] == shipped.get(name):
                continue  # edited by the user, and unchanged in the library
            write_text(kept := _free_name(path), own)
            said.append(f"{name} had your edits, and was replaced. Yours is kept as {kept.name}.")
        write_text(path, text)
    add_settings(folder)
    _pin(folder / "requirements.txt")
    return [*said, f"This project is now set up for forewarn {library_stamp()}. Next: dvc repro"]


def _free_name(path: Path) -> Path:
    kept = path.with_name(f"{path.name}.before-upgrade")
    return _free_name(kept) if kept.exists() else kept


def _with_new_params(path: Path) -> str:
    """`dvc exp run -S` can set only the params that are written out."""
    yaml = round_trip()
    complete, own = yaml.load(render_params(load_params(path))), yaml.load(path)
    missing = [
        (name, key) for name in complete for key in complete[name] if key not in own.get(name, {})
    ]
    for name, key in missing:
        own.setdefault(name, {})[key] = complete[name][key]
    return dumped(own) if missing else path.read_text("utf-8")


def _with_own_stages(text: str, path: Path, shipped: dict[str, str]) -> str:
    yaml = round_trip()
    pipeline = yaml.load(text)
    stages = yaml.load(path)["stages"] if path.exists() else {}
    added = {
        name: stage
        for name, stage in stages.items()
        if name not in pipeline["stages"] and f"stages/{name}.py" not in shipped
    }
    pipeline["stages"].update(added)
    return dumped(pipeline) if added else text


def _pin(path: Path) -> None:
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    others = [line for line in lines if not re.match(r"forewarn(?![\w.-])", line)]
    write_text(path, "\n".join([template.requirement(), *others, ""]))
