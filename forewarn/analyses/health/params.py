"""The params of the health monitor."""

from typing import Annotated, Literal

from pydantic import Field

from forewarn.core.params import Length, Section, Share, param


class Health(Section):
    """The monitor that learns what is normal."""

    method: Literal["charts", "t2", "mixture"] = param(
        "charts", "control charts; or the published t2 (with Q) or mixture"
    )
    rate: Share = param(0.01, "share of healthy readings allowed over the limit")
    margin: float = param(1, "multiplies the limit", gt=0)
    sensors: list[str] | None = param(None, "those to watch; null: all but the conditions")
    scope: Literal["auto", "fleet", "machine"] = param(
        "auto", "fleet: one model for all; machine: one each, from its baseline alone"
    )
    first_period: Annotated[float, Field(gt=0, le=1)] | None = param(
        None, "without labels: the healthy share of each life; null: all but apparent faults"
    )
    bands: Annotated[list[Length], Field(min_length=3, max_length=3)] | None = param(
        None, "life left where urgent, short and medium end; null: 1, 2 and 4 horizons"
    )
    components: int | Share = param(0.9, "t2, mixture: how many, or the variance to keep", gt=0)
    scale_on: Literal["healthy", "all"] = param("healthy", "t2, mixture: rows behind the PCA")
    limits_on: Literal["unseen", "fitted"] = param("unseen", "t2, mixture: rows that set limits")
    criterion: Literal["aic", "bic"] = param("aic", "t2, mixture: picks the mixture's size")
    max_mixture: int = param(4, "t2, mixture: the largest mixture tried", ge=1, le=20)
