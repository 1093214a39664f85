"""`forewarn upgrade`: a project's pipeline brought up to the installed library."""

import json
import re
from pathlib import Path
from typing import Any

from forewarn.core.errors import ForewarnError
from forewarn.core.files import write_text
from forewarn.core.outputs import RAW
from forewarn.project import template
from forewarn.project.git import dvc
from forewarn.project.migrations import hidden_data
from forewarn.project.migrations.files import UNRECORDED_DIGESTS
from forewarn.project.params_file import dumped, read_yaml, round_trip
from forewarn.project.raw_data import POINTER
from forewarn.project.stamp import STAMP, library_stamp
from forewarn.project.upgrade_params import upgraded_params


def upgrade_project(folder: Path) -> list[str]:
    """Keeps the user's params, data and stages. Returns what to tell the user."""
    if not (folder / STAMP).exists():
        raise ForewarnError(
            f"There is no {STAMP} here. Run this in a project made by `forewarn init`."
        )
    was_hidden = hidden_data.is_hidden(folder)
    said = upgrade_files(folder)
    if was_hidden and (folder / POINTER).exists() and (folder / RAW).exists():
        dvc(folder, "add", RAW.as_posix())
        said.append(
            f"DVC now versions {RAW.as_posix()}, which .gitignore had hidden from it. "
            "If you have a remote, it lacks this data until you run `dvc push`."
        )
    return [*said, f"This project is now set up for forewarn {library_stamp()}. Next: dvc repro"]


def upgrade_files(folder: Path) -> list[str]:
    """The params, stages and settings. Returns what to tell the user."""
    record = folder / template.SHIPPED
    shipped = UNRECORDED_DIGESTS | (read_yaml(record) if record.exists() else {})
    params, said = upgraded_params(folder / "params.yaml", template.PARAMS_FORMAT not in shipped)
    files = template.pipeline_files()
    fresh = json.loads(files[template.SHIPPED.as_posix()])
    added = _users_stages(folder / "dvc.yaml", files["dvc.yaml"], shipped)
    if added:
        pipeline = round_trip().load(files["dvc.yaml"])
        said += _lost_inputs(added, read_yaml(folder / "dvc.yaml"), pipeline)
        pipeline["stages"].update(added)
        files["dvc.yaml"] = dumped(pipeline)

    def is_edited(name: str) -> bool:
        return template.digest_of((folder / name).read_text("utf-8")) != shipped.get(name)

    write_text(folder / "params.yaml", params)
    template.add_settings(folder)
    _pin(folder / "requirements.txt")
    for name, text in template.optional_files().items():
        if (folder / name).exists() and not is_edited(name):
            write_text(folder / name, text)
    for module in sorted(folder.glob("stages/*.py")):
        name = module.relative_to(folder).as_posix()
        if name in shipped and name not in fresh:
            if is_edited(name):
                said.append(f"{name} is no longer a stage. It has your edits, so it is left there.")
            else:
                module.unlink()
    for name, text in files.items():  # the stamp is last, so a broken-off upgrade shows
        path = folder / name
        if name in fresh and path.exists() and path.read_text("utf-8") != text and is_edited(name):
            if fresh[name] == shipped.get(name):
                continue  # edited by the user, and unchanged in the library
            path.rename(kept := _free_name(path))
            said.append(f"{name} had your edits, and was replaced. Yours is kept as {kept.name}.")
        write_text(path, text)
    return said


def _free_name(path: Path) -> Path:
    kept = path.with_name(f"{path.name}.before-upgrade")
    return _free_name(kept) if kept.exists() else kept


def _users_stages(path: Path, fresh: str, shipped: dict[str, str]) -> dict[str, Any]:
    if not path.exists():
        return {}
    read_yaml(path)  # for its message, if the file is broken
    yaml = round_trip()
    ours = yaml.load(fresh)["stages"]
    return {
        name: stage
        for name, stage in yaml.load(path)["stages"].items()
        if name not in ours and f"stages/{name}.py" not in shipped
    }


def _outputs(stages: dict[str, Any]) -> set[str]:
    return {
        entry if isinstance(entry, str) else next(iter(entry))
        for stage in stages.values()
        for entry in [*stage.get("outs", []), *stage.get("metrics", [])]
    }


def _lost_inputs(added: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """A stage that reads a file which nothing writes any more would go stale without a word."""
    lost = _outputs(before["stages"]) - _outputs(after["stages"]) - _outputs(added)
    return [
        f"Your stage {name} reads {path}, which is no longer written. See dvc.yaml for what is."
        for name, stage in added.items()
        for path in stage.get("deps", [])
        if path in lost
    ]


def _pin(path: Path) -> None:
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    others = [line for line in lines if not re.match(r"forewarn(?![\w.-])", line)]
    write_text(path, "\n".join([template.requirement(), *others, ""]))
