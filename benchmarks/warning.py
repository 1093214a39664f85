"""The race between the forecasting models, beside a full grid search."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor

from benchmarks.measure import show, timed
from forewarn.analyses.forecast.compare import (
    Windows,
    cheapest_of_the_best,
    compare,
    with_helpful_inputs,
)
from forewarn.analyses.forecast.fitting import UNTUNED, estimator
from forewarn.analyses.forecast.forecaster import interpolation
from forewarn.analyses.forecast.training import Training
from forewarn.project.params_file import load_params
from tests.project import MIRROR, Project


def grid_search(windows, settings):
    """The same tree models, grid, windows and folds, the usual way. Returns the least RMSE."""
    inputs = windows.training_range(slice(None)).clipped(windows.inputs)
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
    training = Training.from_data(project.data, params.forecast, params.alarm)
    most = params.forecast.max_windows
    windows = Windows.sampled(with_helpful_inputs(training, most), most)
    ours, trials = timed(compare, windows, params.forecast)
    plain, error = timed(grid_search, windows, params.forecast)
    return {
        "seconds": ours,
        "GridSearchCV's": plain,
        "times faster": plain / ours,
        "the chosen model's RMSE": cheapest_of_the_best(trials).rmse,
        "GridSearchCV's least": error,
    }


def main(scratch):
    normal = MIRROR / "distillation/normal"
    projects = {
        "simulated": Project.init(scratch / "column", "column"),
        "real": Project.init(scratch / "real", data=normal, signal="PDI701", limit=10),
    }
    for name, project in projects.items():
        show(f"The {name} column", comparison_speed(project.run("ingest", "split", "features")))
