"""What every stage does around its own work: load params, end cleanly, or skip with a reason."""

import os
from collections.abc import Callable
from pathlib import Path

from forewarn.analyses.base import Analysis
from forewarn.core import archive, files, outputs
from forewarn.core.errors import ForewarnError, UnsupportedError, friendly_exit
from forewarn.core.outputs import RAW
from forewarn.core.params import Params
from forewarn.project.params_file import load_params, read_yaml
from forewarn.project.stamp import require_current_stamp


def run(main: Callable[[Params], None]) -> None:
    """Run `main` as the stage that its file is named after."""
    name = Path(main.__code__.co_filename).stem
    with friendly_exit():
        require_current_stamp()
        try:
            main(load_params())
        except UnsupportedError as reason:
            print(f"{name} skipped: {reason}")
            _write_empty_outputs(name, str(reason))


def run_analysis(analysis: Analysis, params: Params) -> None:
    """Fit and evaluate an analysis that takes one stage, and write its model, study and metrics."""
    analysis.require(params)
    from forewarn.analyses.prepared import PreparedData  # only now, so that a skip ends at once

    data = PreparedData.load()
    fit = analysis.fit(data, params)
    study = analysis.evaluate(fit, data, params)
    if analysis.model_type():
        archive.save(outputs.frozen_model(analysis.name), fit.model)
    archive.save(outputs.study(analysis.name), study)
    files.write_metrics(outputs.metrics(analysis.stage), study.metrics)


def require_in_raw(paths: dict[str, str | None]) -> None:
    """dvc.yaml watches data/raw. A change to a file elsewhere would leave stale results."""
    for key, path in paths.items():
        if path and not Path(os.path.normpath(path)).is_relative_to(RAW):
            raise ForewarnError(f"{key} is {path}. Copy that into {RAW}, and name it there.")


def note_skipped(path: Path, reason: str) -> None:
    """In place of a file, or in a folder. DVC warns of every output that is wholly empty."""
    files.write_text(path if path.suffix else path / "skipped.txt", f"{reason}\n")


def _write_empty_outputs(name: str, reason: str) -> None:
    pipeline = read_yaml(Path("dvc.yaml"))
    stage = pipeline["stages"][name]
    axes = {
        path: plot
        for entry in pipeline["plots"]
        if isinstance(entry, dict)
        for path, plot in entry.items()
    }
    for entry in [*stage.get("outs", []), *stage.get("metrics", [])]:
        output = entry if isinstance(entry, str) else next(iter(entry))
        path = Path(output)
        if path.suffix in (".zip", ".forewarn"):
            archive.save_skipped(path, reason)
        elif path.suffix == ".json":
            files.write_metrics(path, {})
        elif output in axes:
            files.write_text(path, f"{axes[output]['x']},{axes[output]['y']}\n")
        else:
            note_skipped(path, reason)
