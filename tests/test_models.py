"""Frozen models and the search's shortcuts, against what scikit-learn and XGBoost give."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import StandardScaler

from forewarn.analyses.forecast import fitting as forecasting
from forewarn.analyses.risk import params
from forewarn.analyses.risk.choice import choose
from forewarn.analyses.risk.compare import candidates
from forewarn.dataset.split import Folds
from forewarn.models.calibrate import calibrate
from forewarn.models.feature import Feature
from forewarn.models.fitting import Forest, fit
from forewarn.models.params import Compare
from forewarn.models.problem import Problem
from forewarn.models.search import pruned_votes, search_forest, search_xgboost
from forewarn.models.trials import Recipe

ROWS = 1_200
SETTINGS = Compare(forest_trees=15, boosting_rounds=20)


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    matrix = np.column_stack([rng.normal(300, 2, (ROWS, 3)).round(1), rng.integers(0, 3, ROWS)])
    label = ((matrix[:, 0] > 301.5) & (matrix[:, 3] == 1)) | (rng.random(ROWS) < 0.03)
    matrix[rng.random(matrix.shape) < 0.03] = np.nan
    features = [*(Feature(n, "raw", n) for n in "abc"), Feature("t", "raw", "t", tuple("LMH"))]
    folds = Folds.partition(np.arange(ROWS) % 3, 3)
    return Problem(
        matrix, label * 1, np.ones(ROWS), folds, features, np.ones((4, 4), bool), SETTINGS
    )


@pytest.mark.parametrize("name", ["forest", "tree", "xgboost", "balanced_xgboost", "rules"])
def test_a_frozen_model_scores_as_the_fitted_one(problem, name):
    fitted = fit(candidates(SETTINGS)[name], problem.prepared[0][0], seed=0)
    halfway = problem.matrix + np.array([0.05, 0.05, 0.05, 0])  # on the trees' cuts
    for rows in (problem.matrix, halfway):
        np.testing.assert_allclose(fitted.frozen().scores(rows), fitted.scores(rows), atol=1e-6)


def test_the_frozen_linear_model_is_the_usual_pipeline(problem):

    sample = problem.sample(np.arange(ROWS))
    inputs = np.hstack([StandardScaler().fit_transform(sample.filled[:, :3]), sample.filled[:, 4:]])
    plain = LogisticRegression().fit(inputs, sample.label).predict_proba(inputs)[:, 1]
    ours = fit(candidates(SETTINGS)["logistic"], sample, seed=0).scores(problem.matrix)
    np.testing.assert_allclose(ours, plain, atol=1e-6)


def test_the_forest_is_scikit_learns(problem):
    sample = problem.prepared[0][0]
    stock = RandomForestClassifier(15, class_weight="balanced", random_state=3)
    votes = stock.fit(sample.filled, sample.label).predict_proba(
        sample.encoding.apply(problem.matrix)
    )
    ours = Forest(sample, 3, {"n_estimators": 15}).scores(problem.matrix)
    np.testing.assert_allclose(ours, votes[:, 1])


def test_a_fold_is_imputed_from_its_own_rows(problem):
    for (sample, _), (rows, _) in zip(problem.prepared, problem.folds, strict=True):
        assert list(sample.encoding.fill[:3]) == list(np.nanmedian(problem.matrix[rows, :3], 0))


def test_pruned_votes_against_walking_each_tree(problem):
    forest = Forest(problem.prepared[0][0], 0, {"n_estimators": 3})
    inputs = forest.encoding.apply(problem.matrix[:50]).astype(np.float32)

    def vote(tree, row):
        node = 0
        for _ in range(4):
            if tree.children_left[node] >= 0 and tree.n_node_samples[node] >= 30:
                left = row[tree.feature[node]] <= tree.threshold[node]
                node = (tree.children_left if left else tree.children_right)[node]
        return tree.value[node, 0, 1]

    ours = pruned_votes(forest, problem.matrix[:50], [{"max_depth": 4, "min_samples_split": 30}])
    plain = [sum(vote(tree, row) for tree in forest.trees) for row in inputs]
    np.testing.assert_allclose(ours[:, 0], plain, atol=1e-9)


def test_the_search_keeps_the_scores_that_a_refit_gives(problem):
    trial, record = search_xgboost(problem, 6)
    assert len(record) == 6
    for sample, rows in problem.prepared:
        refitted = fit(trial.recipe, sample, SETTINGS.seed).scores(problem.matrix[rows])
        np.testing.assert_allclose(trial.scores[rows], refitted, atol=1e-6)


def test_a_forest_that_cannot_win_stops_early(problem):
    trial, record = search_forest(problem, 4, to_beat=1)
    assert (len(record), trial.recipe.settings["n_estimators"]) == (4, 100)


def test_a_blend_wins_where_its_members_err_apart(problem):
    rng = np.random.default_rng(1)
    trials = [
        problem.trial(
            Recipe(family, family),
            [problem.label[rows] + rng.normal(0, 0.6, len(rows)) for _, rows in problem.folds],
        )
        for family in ("logistic", "tree", "baseline")
    ]
    assert len(choose(problem, trials, params.Tune()).recipes) == 2
    assert len(choose(problem, trials, params.Tune(blend=False)).recipes) == 1


def test_calibration_gives_probabilities_and_keeps_the_ranking():
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 1_001)
    scores = rng.random(20_000)
    risk = calibrate(scores, rng.random(20_000) < scores**3)(grid)
    assert np.abs(risk - grid**3).mean() < 0.01
    assert (np.diff(risk) > 0).all()


@pytest.mark.parametrize("name", sorted(set(forecasting.NAMES) - set(forecasting.UNTUNED)))
def test_forecasters_frozen_and_cut_short_against_the_stock_estimator(name):
    inputs = np.random.default_rng(0).normal(size=(300, 5))
    changes = np.column_stack([inputs[:, 0] ** 2, inputs[:, 1] * inputs[:, 2]])

    def stock(trees):
        model = forecasting.estimator(name, trees, 4)
        model = MultiOutputRegressor(model) if name.startswith("ada") else model
        return model.fit(inputs, changes).predict(inputs)

    fitted = forecasting.fit(name, 8, 4, inputs, changes)
    np.testing.assert_allclose(fitted.frozen().predict(inputs), stock(8), atol=1e-5)
    np.testing.assert_allclose(fitted.predict(inputs, [3])[0], stock(3), atol=1e-5)
