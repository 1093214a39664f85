"""The params of the health monitor."""

from typing import Annotated, Literal

from pydantic import Field

from forewarn.core.params import Length, Section, Share, param


class Health(Section):
    """The monitor that learns what is normal."""

    method: Literal["t2", "mixture"] = param("t2", "what alarms: t2 (with Q), or mixture")
    rate: Share = param(0.01, "share of healthy readings allowed over the limit")
    scope: Literal["fleet", "machine"] = param(
        "fleet", "machine: one model each, from its baseline"
    )
    sensors: list[str] | None = param(None, "null: all")
    smoothing: Length = param(5, "window of the mean that is judged")
    first_period: Share = param(0.5, "without labels: the share of each life taken as healthy")
    own_baseline: bool = param(True, "judge each machine against its own start")
    drifting: list[str] | None = param(None, "judged by their change; null: found from the data")
    components: int | Share = param(0.9, "PCA: how many, or the share of variance to keep", gt=0)
    scale_on: Literal["healthy", "all"] = param("healthy", "training rows behind scaling and PCA")
    limits_on: Literal["unseen", "fitted"] = param("unseen", "healthy rows that set the limits")
    criterion: Literal["aic", "bic"] = param("aic", "picks the size of the mixture")
    max_mixture: int = param(4, "largest mixture tried", ge=1, le=20)
    margin: float = param(1, "multiplies the limit, for plants that drift", gt=0)
    bands: Annotated[list[Length], Field(min_length=3, max_length=3)] | None = param(
        None, "life left where urgent, short and medium end; null: 1, 2 and 4 horizons"
    )
