"""Measuring remaining life on the held-out readings, as the production scorer gives it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.alarms.replacement import Costs
from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.remaining.backtest import Backtest, backtest, service_ages
from forewarn.analyses.remaining.compare import AGE_ALONE
from forewarn.analyses.remaining.distribution import LEVELS, summary
from forewarn.analyses.remaining.examples import lifetimes, lives_seen
from forewarn.analyses.remaining.fitting import Training
from forewarn.analyses.remaining.inputs import age_score
from forewarn.analyses.remaining.metrics import Outcomes, coverage, log_loss, rmse
from forewarn.analyses.remaining.model import (
    CURVE,
    HIGHEST,
    LOWEST,
    REMAINING,
    SERVICE_IN,
    RemainingLife,
)
from forewarn.analyses.remaining.plan import make_plan
from forewarn.analyses.remaining.results import Basis, RemainingStudy
from forewarn.analyses.remaining.survival import Lifetimes, fit_weibull, kaplan_meier
from forewarn.core.arrays import Array
from forewarn.core.params import Params
from forewarn.dataset.dataset import ACTIVE, LEFT, LIFE, TIME
from forewarn.dataset.lives import END_OF_RECORD, FAILURE, TEST_SUFFIX

_MOST_READINGS = 60_000  # held out; more are thinned evenly
_LEAST_BACKTESTED = 3  # held-out failures
HELD_OUT, IN_CV = "held out", "cross-validated"
_KEPT = ["machine", "life", "time", "age", "left", "failed", REMAINING, LOWEST, HIGHEST, "by_age"]
_STAGES = ("early", "middle", "late")
_REVISIONS_IN_A_WEEK = 7
# An estimate is trusted while four errors in five are within a share of the truth, or are small.
TRUSTED_ERROR, _SMALL_ERROR = 0.25, 0.03
_ERROR_BANDS = np.array([0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1, 1.5, 2])


def study_remaining(
    model: RemainingLife, training: Training, data: PreparedData, params: Params
) -> RemainingStudy:
    """All that the report says of it."""
    clock, lives = data.dataset.schema.clock, lives_seen(data)
    readings, latest = _held_out_and_latest(model, data, lives)
    revised_every = max(model.week / _REVISIONS_IN_A_WEEK, clock.step)
    if params.plan.revised_every:
        revised_every = clock.span(params.plan.revised_every, "plan.revised_every")
    costs = Costs.from_params(params.threshold)
    tested = _backtest(model, training.lives, lives, readings, costs, revised_every, clock.step)

    readings = readings[readings[CURVE].notna()]
    curves = model.quantiles(readings[CURVE].to_numpy())
    by_age = _curves_by_age(model, readings)
    metrics = _metrics(model, curves, by_age, readings, bool(params.label.test_remaining))
    if tested:
        metrics["plan_saving"] = tested.saving[0]

    comparison, stages_in_cv = _out_of_fold(model, training)
    stages = pd.concat([_by_stage(model, curves, by_age, readings, HELD_OUT), stages_in_cv])
    readings = readings.assign(by_age=summary(by_age, model.cap or np.inf)[0])
    readings[["age", "left", "by_age"]] /= model.unit
    typical_life, cap = training.typical_life / model.unit, model.cap and model.cap / model.unit
    errors = _errors(readings, typical_life, cap)
    weibull = fit_weibull(training.lives.alike(start_known=True)) if model.by_age else None
    return RemainingStudy(
        metrics=metrics,
        basis=_basis(model, training),
        unit=model.unit,
        cap=cap,
        typical_life=typical_life,
        training_lives={
            "failed": int(training.lives.failed.sum()),
            "censored": int((~training.lives.failed).sum()),
            "unseen start": int((~training.lives.start_known).sum()),
        },
        weibull=weibull and replace(weibull, scale=weibull.scale / model.unit),
        survival=_survival(training.lives, model.unit),
        comparison=comparison,
        readings=readings[_KEPT].reset_index(drop=True),
        failures=readings["life"][readings["failed"]].nunique(),
        stages=stages.reset_index(drop=True),
        errors=errors,
        trusted_within=_trusted_within(errors, typical_life),
        backtest=tested,
        revised_every=revised_every,
        plan=make_plan(model, latest, data.dataset.schema),
    )


def _held_out_and_latest(
    model: RemainingLife, data: PreparedData, lives: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scored held-out readings with their outcomes, and each running machine's last one."""
    running, stride = _running(lives), -(-data.split.test_rows // _MOST_READINGS)
    scored = pd.concat(data.map(_score, (model, running, stride), "partitions scored"))
    scored = scored.join(lives[["machine", "origin", "end", "censored", "start_known"]], on="life")
    readings = scored[scored["held_out"]].assign(
        age=lambda rows: rows["time"] - rows["origin"],
        left=lambda rows: rows["end"] - rows["time"],
        failed=lambda rows: ~rows["censored"],
    )
    latest = scored[scored["life"].isin(running)].drop_duplicates("life", keep="last")
    names = latest["machine"].str.removesuffix(TEST_SUFFIX)
    return readings, latest.assign(machine=names, curve=latest[CURVE], repaired=False, failed=False)


def _curves_by_age(model: RemainingLife, readings: pd.DataFrame) -> Array:
    if not model.by_age:
        return np.full((len(readings), len(LEVELS)), np.nan)
    age = readings["age"].to_numpy()
    return model.by_age.quantiles(age_score(np.where(readings["start_known"], age, np.nan), age))


def _metrics(
    model: RemainingLife, curves: Array, by_age: Array, readings: pd.DataFrame, cut_short: bool
) -> dict[str, float]:
    """With test machines that are `cut_short`, also the error at each one's last reading."""
    metrics: dict[str, float] = {}
    last = ~readings["life"].duplicated(keep="last")
    for prefix, each in (("", curves), ("age_", by_age)):
        figures = _figures(model, each, readings)
        if cut_short:
            figures["rmse_last"] = _figures(model, each[last], readings[last])["rmse"]
        metrics |= {prefix + name: value for name, value in figures.items()}
    return metrics


def _running(lives: pd.DataFrame) -> pd.Index:
    """The lives that go on after the data ends, even where a countdown tells for how long."""
    last = lives.drop_duplicates("machine", keep="last")
    counted_down = (last["cause"] == FAILURE) & last["machine"].str.endswith(TEST_SUFFIX)
    counted_down &= last["end"] > last["last_reading"]
    return last.index[(last["cause"] == END_OF_RECORD) | counted_down]


def _score(
    data: PreparedData, table: pd.DataFrame, shared: tuple[RemainingLife, pd.Index, int]
) -> pd.DataFrame:
    """Every `stride`-th held-out reading, and the last reading of each life held out or running."""
    model, running, stride = shared
    in_life = table[ACTIVE] & table[LEFT].notna()
    held_out = in_life & data.rows_on("test", table)
    last = in_life & ~table[LIFE].where(in_life).duplicated(keep="last")
    wanted = held_out & (held_out.groupby(table[LIFE]).cumsum() % stride == 1 % stride)
    wanted |= last & (held_out | table[LIFE].isin(running))
    # The model forgets all at a repair, so earlier lives need not be scored.
    needed = table[LIFE].isin(table[LIFE][wanted])
    scores = data.scored(table[needed], [model], wanted[needed].to_numpy(), reasons=False)
    keys = {"life": table[LIFE], "time": table[TIME], "held_out": held_out}
    return scores[model.columns].assign(**{name: key[wanted] for name, key in keys.items()})


def _basis(model: RemainingLife, training: Training) -> Basis:
    if training.comparison:
        return "sensors" if model.by_sensors else "sensors add nothing"
    return "trend" if model.by_trend else "few failures"


def _figures(model: RemainingLife, curves: Array, readings: pd.DataFrame) -> dict[str, float]:
    """The error is of the capped estimate. Coverage and width are of the whole interval."""
    if not len(curves) or np.isnan(curves).any():
        return dict.fromkeys(["rmse", "coverage", "width"], np.nan)
    outcomes = Outcomes(readings["left"].to_numpy(), readings["failed"].to_numpy())
    cap, (_, low, high) = model.cap or np.inf, summary(curves)
    return {
        "rmse": rmse(summary(curves, cap)[0], outcomes, cap) / model.unit,
        "coverage": coverage(curves, outcomes),
        "width": float((high - low).mean() / model.unit),
    }


def _out_of_fold(model: RemainingLife, training: Training) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of the models compared, and the chosen one's figures by stage of life."""
    if not (training.comparison and training.examples):
        return pd.DataFrame(), pd.DataFrame()
    examples, curves = training.examples, training.comparison.curves
    outcomes = examples.outcomes
    age = examples.lives.exit[examples.life] - outcomes.left
    readings = pd.DataFrame({"age": age, "left": outcomes.left, "failed": outcomes.failed})
    chosen = training.comparison.best.name if model.by_sensors else AGE_ALONE
    comparison = pd.DataFrame(
        {
            "model": name,
            "chosen": name == chosen,
            "log loss": log_loss(each, outcomes, training.typical_life).mean(),
            **_figures(model, each, readings),
        }
        for name, each in curves.items()
    )
    return comparison, _by_stage(model, curves[chosen], curves[AGE_ALONE], readings, IN_CV)


def _by_stage(
    model: RemainingLife, curves: Array, by_age: Array, readings: pd.DataFrame, lives: str
) -> pd.DataFrame:
    """The figures in each third of the lives that failed. `lives` says which lives those are."""
    through = readings["age"] / np.maximum(readings["age"] + readings["left"], 1e-9)
    stage = np.minimum(through * len(_STAGES) // 1, len(_STAGES) - 1)
    rows = []
    for number, name in enumerate(_STAGES):
        if (here := ((stage == number) & readings["failed"]).to_numpy()).any():
            ours = _figures(model, curves[here], readings[here])
            theirs = _figures(model, by_age[here], readings[here])
            baseline = {f"{figure} by age": value for figure, value in theirs.items()}
            rows.append({"lives": lives, "stage": name, **ours, **baseline})
    return pd.DataFrame(rows)


def _errors(readings: pd.DataFrame, typical_life: float, cap: float | None) -> pd.DataFrame:
    """The error that four estimates in five stay under, in each band of the true life left."""
    known = readings[readings["failed"] & (readings["left"] <= (cap or np.inf))]
    edges = _ERROR_BANDS * typical_life
    bands = pd.DataFrame(
        {
            "left": known["left"],
            "error": (known[REMAINING] - known["left"]).abs(),
            "error by age": (known["by_age"] - known["left"]).abs(),
        }
    ).groupby(np.searchsorted(edges, known["left"], side="right"))
    return bands.quantile(0.8).assign(left=bands["left"].median(), up_to=bands["left"].max())


def _trusted_within(errors: pd.DataFrame, typical_life: float) -> float | None:
    allowed = np.maximum(TRUSTED_ERROR * errors["left"], _SMALL_ERROR * typical_life)
    trusted = errors["up_to"][(errors["error"] <= allowed).cummin()]
    return float(trusted.max()) if len(trusted) else None


def _survival(lives: Lifetimes, unit: float) -> pd.DataFrame:
    """Kaplan-Meier needs ages, so it leaves out the lives whose start is unknown."""
    known = lives.select(lives.start_known)
    ages, survival = kaplan_meier(known.exit, known.failed, known.entry)
    ages = np.concatenate([[0], ages, [known.exit.max(initial=0)]]) / unit
    survival = np.append(1, survival)
    return pd.DataFrame({"age": ages, "surviving": np.append(survival, survival[-1])})


def _backtest(
    model: RemainingLife,
    training: Lifetimes,
    lives: pd.DataFrame,
    readings: pd.DataFrame,
    costs: Costs,
    revised_every: float,
    step: float,
) -> Backtest | None:
    """None with too few failures, or where readings stop long before a life does."""
    seen = readings.groupby("life")["time"]
    lives = lives.loc[seen.min().index].assign(first_reading=seen.min())
    unwatched = (lives["end"] - seen.max())[~lives["censored"]]
    if not model.by_age or len(unwatched) < _LEAST_BACKTESTED or unwatched.median() > model.week:
        return None
    serviced_at = service_ages(
        lives.index.get_indexer(readings["life"]),
        readings["age"].to_numpy(),
        readings[SERVICE_IN].to_numpy() * model.unit,
        len(lives),
        revised_every,
    )
    machines = lives["machine"].to_numpy(str)
    return backtest(training, lifetimes(lives, step), machines, serviced_at, costs)
