"""The params of the early warning."""

from typing import Literal, Self, get_args

from pydantic import model_validator

from forewarn.core.params import Count, Length, Section, param

Forecaster = Literal[
    "persistence", "linear", "forest", "extra_trees", "adaboost", "boosting", "adaboost_extra_trees"
]


class Forecast(Section):
    """Early warning of one signal. Lengths are readings, or times such as 20s."""

    signal: str | None = param(None, "the sensor to watch")
    limit: float | None = param(None, "the value that it must not pass")
    direction: Literal["auto", "up", "down"] = param("auto", "auto: away from its median")
    inputs: list[str] | None = param(None, "other sensors to forecast from; null: those that help")
    lookback: Length = param(10, "history behind each forecast")
    ahead: Length = param(20, "how far to forecast")
    smoothing: Length = param(5, "span of the causal EWMA")
    max_gap: Length = param(5, "a longer silence starts the history anew")
    floor: float | None = param(None, "states are learned beyond this level; null: the median")
    states: Count | None = param(None, "number of k-means states; null: the elbow")
    dangerous: list[int] | None = param(None, "states that warn; null: those that led to the limit")
    models: list[Forecaster] = param(list(get_args(Forecaster)), "compared by CV", min_length=1)
    trees: list[Count] = param([10, 20, 30, 40], "ensemble sizes to try", min_length=1)
    depths: list[Count] = param([3, 6, 9], "tree depths to try", min_length=1)
    max_windows: int = param(4_000, "windows sampled for fitting", ge=200)

    @model_validator(mode="after")
    def _signal_has_limit(self) -> Self:
        if self.signal is not None and self.limit is None:
            raise ValueError("a signal needs a limit")
        return self
