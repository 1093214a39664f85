"""The reference failure-risk workflow on AI4I 2020, written the usual way.

This is the speed yardstick: stock scikit-learn and XGBoost calls on every core, with no
figures, no report and no caching. Prints one JSON object of results and seconds per step.

    python benchmarks/plain_sklearn.py ai4i2020.csv [split_seed]
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    RandomizedSearchCV,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
    train_test_split,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

SEED = 42
MIN_RECALL = 0.8
COST_MISSED, COST_FALSE_ALARM = 5000, 150
RAW = ["air", "process", "speed", "torque", "wear"]
ENGINEERED = [*RAW, "power", "temperature_difference", "strain"]
FOREST_SPACE = {
    "model__n_estimators": [200, 300, 400, 500],
    "model__max_depth": [8, 10, 15, 20, None],
    "model__min_samples_split": [2, 5, 10],
    "model__min_samples_leaf": [1, 2, 4],
    "model__max_features": ["sqrt", "log2"],
}
XGBOOST_SPACE = {
    "model__n_estimators": [150, 250, 350, 500],
    "model__max_depth": [3, 4, 5, 6],
    "model__learning_rate": [0.01, 0.03, 0.05, 0.1],
    "model__subsample": [0.7, 0.8, 1.0],
    "model__colsample_bytree": [0.7, 0.8, 1.0],
    "model__min_child_weight": [1, 3, 5],
    "model__gamma": [0, 0.1, 0.5],
    "model__reg_alpha": [0, 0.1, 0.5],
    "model__reg_lambda": [1, 2, 5],
}


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        now = time.perf_counter()
        self.laps[name], self._last = round(now - self._last, 1), now


def load(path: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(path)
    inputs = table.iloc[:, 2:8].set_axis(["type", *RAW], axis=1)
    inputs["power"] = inputs.torque * inputs.speed * 2 * np.pi / 60
    inputs["temperature_difference"] = inputs.process - inputs.air
    inputs["strain"] = inputs.torque * inputs.wear
    return inputs, table["Machine failure"]


def pipeline(model: object, numeric: list[str] = ENGINEERED) -> Pipeline:
    encode = ColumnTransformer(
        [("num", StandardScaler(), numeric), ("cat", OneHotEncoder(drop="first"), ["type"])]
    )
    return Pipeline([("encode", encode), ("model", model)])


def candidates(positive_weight: float) -> dict[str, object]:
    boosted = {"n_estimators": 300, "max_depth": 5, "learning_rate": 0.05, "random_state": SEED}
    linear = {"max_iter": 2000, "random_state": SEED}
    # scikit-learn 1.10 renamed C to alpha, retired liblinear, and picks an L1 solver by itself.
    solver = "auto" if hasattr(LogisticRegression(), "alpha") else "liblinear"
    return {
        "dummy": DummyClassifier(),
        "logistic": LogisticRegression(**linear),
        "balanced_logistic": LogisticRegression(class_weight="balanced", **linear),
        "l1_logistic": LogisticRegression(
            l1_ratio=1, solver=solver, class_weight="balanced", **linear
        ),
        "tree": DecisionTreeClassifier(max_depth=5, class_weight="balanced", random_state=SEED),
        "forest": RandomForestClassifier(300, class_weight="balanced", random_state=SEED),
        "xgboost": XGBClassifier(**boosted),
        "balanced_xgboost": XGBClassifier(scale_pos_weight=positive_weight, **boosted),
    }


def bootstrap(truth: np.ndarray, score: np.ndarray, threshold: float) -> dict[str, list[float]]:
    rng = np.random.default_rng(SEED)
    draws = []
    for _ in range(2000):
        rows = rng.integers(len(truth), size=len(truth))
        y, alarm = truth[rows], score[rows] >= threshold
        draws.append(
            [
                metrics.average_precision_score(y, score[rows]),
                metrics.recall_score(y, alarm),
                metrics.precision_score(y, alarm),
                metrics.f1_score(y, alarm),
            ]
        )
    bounds = np.percentile(draws, [2.5, 97.5], axis=0).T.round(4).tolist()
    return dict(zip(["average_precision", "recall", "precision", "f1"], bounds, strict=True))


def main(path: str, split_seed: int) -> None:
    watch = Stopwatch()
    inputs, target = load(path)
    x, x_test, y, y_test = train_test_split(
        inputs, target, test_size=0.2, stratify=target, random_state=split_seed
    )
    shared = {"cv": StratifiedKFold(5, shuffle=True, random_state=SEED), "n_jobs": -1}
    models = candidates((y == 0).sum() / y.sum())

    def cv_ap(model: Pipeline) -> float:
        scoring = ["average_precision", "roc_auc", "recall"]
        scores = cross_validate(model, x, y, scoring=scoring, **shared)
        return round(scores["test_average_precision"].mean(), 4)

    ablation = {
        "raw": cv_ap(pipeline(models["xgboost"], RAW)),
        "engineered": cv_ap(pipeline(models["xgboost"])),
    }
    comparison = {name: cv_ap(pipeline(model)) for name, model in models.items()}
    watch.lap("ablation_and_comparison")

    searches = {}
    for name, space, trials in [("forest", FOREST_SPACE, 20), ("xgboost", XGBOOST_SPACE, 30)]:
        searches[name] = RandomizedSearchCV(
            pipeline(models[name]),
            space,
            n_iter=trials,
            scoring="average_precision",
            random_state=SEED,
            **shared,
        ).fit(x, y)
        watch.lap(f"tune_{name}")
    best = max(searches.values(), key=lambda search: search.best_score_).best_estimator_

    out_of_fold = cross_val_predict(best, x, y, method="predict_proba", **shared)[:, 1]
    precision, recall, thresholds = metrics.precision_recall_curve(y, out_of_fold)
    threshold = thresholds[np.where(recall[:-1] >= MIN_RECALL, precision[:-1], -1).argmax()]
    costs = []
    for candidate in thresholds:
        _, false_alarms, missed, _ = metrics.confusion_matrix(y, out_of_fold >= candidate).ravel()
        costs.append(missed * COST_MISSED + false_alarms * COST_FALSE_ALARM)
    watch.lap("threshold_and_cost")

    score = best.predict_proba(x_test)[:, 1]
    intervals = bootstrap(y_test.to_numpy(), score, threshold)
    watch.lap("bootstrap")
    permutation_importance(
        best,
        x_test,
        y_test,
        scoring="average_precision",
        n_repeats=10,
        n_jobs=-1,
        random_state=SEED,
    )
    watch.lap("permutation_importance")

    _, false_alarms, missed, caught = metrics.confusion_matrix(y_test, score >= threshold).ravel()
    result = {
        "ablation": ablation,
        "comparison": comparison,
        "tuned": {name: round(search.best_score_, 4) for name, search in searches.items()},
        "threshold": round(float(threshold), 4),
        "cost_threshold": round(float(thresholds[np.argmin(costs)]), 4),
        "test_average_precision": round(metrics.average_precision_score(y_test, score), 4),
        "test_counts": {"caught": int(caught), "missed": int(missed), "false": int(false_alarms)},
        "intervals": intervals,
        "seconds": {**watch.laps, "total": round(sum(watch.laps.values()), 1)},
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else SEED)
