"""The health monitor on FD001 and on SKAB, and the risk model on FD001."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from benchmarks.measure import show
from forewarn.alarms.events import f_score
from forewarn.analyses.health.results import HealthStudy
from tests.project import Project, stages_until

_TRAINING_ROWS = 400  # of each SKAB file


def plain_t2_with_q(values):
    """Each statistic over the 99th percentile of its own training rows."""
    train = values[:_TRAINING_ROWS]
    scaled = (values - train.mean(axis=0)) / train.std(axis=0).clip(1e-12)
    pca = PCA(0.85).fit(scaled[:_TRAINING_ROWS])
    components = pca.transform(scaled)
    t2 = (components**2 / pca.explained_variance_).sum(axis=1)
    q = ((scaled - pca.inverse_transform(components)) ** 2).sum(axis=1)
    return np.any([own > np.quantile(own[:_TRAINING_ROWS], 0.99) for own in (t2, q)], axis=0)


def rates(alarm, label):
    counts = (alarm & label).sum(), (~alarm & label).sum(), (alarm & ~label).sum()
    return {"F1": float(f_score(*counts)), "false-alarm rate": alarm[~label].mean()}


def pump(scratch):
    project = Project.init(scratch / "pump", "pump").run("ingest", "split", "features", "health")
    show("pump, all files", project.metrics("health"))
    project.set(label={"column": None}).run()  # the same monitor, made with no label at hand
    project.call("forewarn", "score", "data/raw/skab", "--out", "scores.csv")
    scores, rows = pd.read_csv(project / "scores.csv"), []
    for name, own in scores.groupby("file"):
        table = pd.read_csv(project / f"data/raw/skab/{name}.csv", sep=";")
        judged = {
            "set": "valve1" if name.startswith("valve1") else "the other 18",
            "label": table["anomaly"] == 1,
            "forewarn": own["health_alarm"].to_numpy() == 1,
            "plain T² with Q": plain_t2_with_q(table.iloc[:, 1:9].to_numpy()),
        }
        rows.append(pd.DataFrame(judged)[_TRAINING_ROWS:])
    every = pd.concat(rows)
    found = {
        (name, method): rates(own[method], own["label"])
        for name, own in [*every.groupby("set"), ("all", every)]
        for method in ("forewarn", "plain T² with Q")
    }
    show("pump, scored without labels", pd.DataFrame(found).T)


def main(scratch):
    project = Project.init(scratch / "turbofan", "turbofan")
    project.run(*stages_until("evaluate"), "health")
    show("turbofan, risk", project.metrics("test"))
    show("turbofan, health", project.metrics("health"))
    study = project.as_in_source("turbofan").run("health").result("health", HealthStudy)
    show("turbofan, the source's monitor", {"explained": study.explained, **study.metrics})
    show("By band", study.bands)
    pump(scratch)
