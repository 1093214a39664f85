"""The early warning on the simulated and the real column."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor

from benchmarks.measure import cost, show, timed
from forewarn.analyses.forecast.compare import Windows, compare, with_helpful_inputs
from forewarn.analyses.forecast.fitting import UNTUNED, estimator
from forewarn.analyses.forecast.forecaster import interpolation
from forewarn.analyses.forecast.record import Record
from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.core.files import write_csv
from forewarn.dataset.dataset import Dataset
from forewarn.project.params_file import load_params
from forewarn.project.simulate.column import column
from tests.project import MIRROR, Project

REAL = MIRROR / "distillation"


def simulated(scratch):
    """The example itself, and columns that played no part in development."""
    project = Project.init(scratch / "column", "column")
    for seed in (0, 101, 102):
        write_csv(project / "data/raw/column.csv", column(seed=seed))
        study = project.run("ingest", "split", "features", "forecast").result(
            "forecast", ForecastStudy
        )
        show(f"Simulator seed {seed}, {study.watched:.1f} h held out", study.warnings)
        show(study.model, study.metrics | {"coverage of the 90% interval": study.coverage})


def climb_errors(project, readings):
    """The forecast's RMSE over all steps ahead, and persistence's."""
    forecaster = project.frozen("forecast")
    values = forecaster.signal.turned(readings[project.model.inputs].to_numpy(float))
    rows, steps = np.arange(len(values) - forecaster.grid.ahead), range(forecaster.grid.ahead)
    [outlook] = forecaster.outlooks(np.arange(len(values), dtype=float), values, rows)
    future = values[rows[:, None] + steps + 1, 0]
    return [np.sqrt(((own - future) ** 2).mean()) for own in (outlook.path, values[rows, :1])]


def upsets(project):
    found = {}
    for name in ("climb", "spike_long", "spike_short"):
        readings = pd.read_csv(REAL / f"upset/{name}.csv")
        warned = np.flatnonzero(project.model.score(readings)["warning"] == 1)
        past = np.flatnonzero(readings["PDI701"] >= 10)
        ours, persistence = climb_errors(project, readings)
        found[name] = {
            "first warned row": warned[0],
            "first row past 10": past[0],
            "warned after the last": warned[-1] - past[-1],
            "RMSE": ours,
            "of persistence": ours / persistence,
        }
    return pd.DataFrame(found).T


def grid_search(windows, settings):
    """The same tree models, grid, windows and folds, the usual way. Returns the least RMSE."""
    inputs = windows.familiar(slice(None)).clipped(windows.inputs)
    row_of = {row.tobytes(): at for at, row in enumerate(inputs)}

    def score(model, rows, _):
        changes = windows.changes[[row_of[row.tobytes()] for row in rows]]
        path = model.predict(rows) @ interpolation(changes.shape[1])
        return -np.sqrt(((path - changes) ** 2).mean())

    errors = []
    for model in set(settings.models) - set(UNTUNED):
        stock, prefix, inner = estimator(model, 1, 1), "", ""
        if model.startswith("adaboost"):
            stock, prefix, inner = MultiOutputRegressor(stock), "estimator__", "estimator__"
        grid = {
            f"{prefix}n_estimators": settings.trees,
            f"{prefix}{inner}max_depth": settings.depths,
        }
        folds = list(windows.folds)
        search = GridSearchCV(stock, grid, scoring=score, cv=folds, n_jobs=-1, refit=False)
        errors.append(-search.fit(inputs, windows.targets).best_score_)
    return min(errors)


def comparison_speed(project):
    params = load_params(project / "params.yaml")
    dataset, split = project.result("dataset", Dataset), project.sides
    record = Record.of(project.table, dataset, split, params.forecast, params.alarm)
    most = params.forecast.max_windows
    windows = Windows.sampled(with_helpful_inputs(record, most), most)
    ours, trials = timed(compare, windows, params.forecast)
    plain, error = timed(grid_search, windows, params.forecast)
    return {
        "seconds": ours,
        "GridSearchCV's": plain,
        "times faster": plain / ours,
        "least RMSE": min(trial.rmse for trial in trials),
        "GridSearchCV's least": error,
    }


def main(scratch):
    simulated(scratch)
    project = Project.init(scratch / "real", data=REAL / "normal", signal="PDI701", limit=10)
    show("The real column: cold dvc repro", cost(project.folder, "dvc", "repro")._asdict())
    show("Held-out normal runs", project.metrics("forecast"))
    show("Upsets", upsets(project))
    show("The model comparison", comparison_speed(project))
