"""The params of remaining life and of the maintenance plan."""

from forewarn.core.params import Length, Section, Seed, param


class Remaining(Section):
    """How long each machine has left."""

    cap: Length | None = param(None, "a longer life is reported as this, such as 125 or 90d")
    max_rows: int = param(12_000, "readings sampled for fitting", ge=500, le=200_000)
    seed: Seed = param(42, "seed of the sample, the folds and the networks")


class Plan(Section):
    """When to service each machine. Repairs and breakdowns cost what `threshold` says."""

    cost_wasted_life: float | None = param(
        None, "cost of each hour (or cycle) thrown away; null: what running one costs", ge=0
    )
    jobs_per_week: int | None = param(None, "most services in a week; null: no limit", ge=1)
    week: Length | None = param(
        None, "its length; null: 7d, or a tenth of an undated or brief life"
    )
    revised_every: Length | None = param(
        None, "how often the backtest plans anew; null: a seventh of a week"
    )
