"""The largest inputs accepted. docs/scale.md lists them for users."""

from forewarn.core.errors import ForewarnError

ROWS = 20_000_000
READINGS = 200_000_000  # rows × sensors held in memory at once
ENTRIES = 100_000_000  # values in a long-form export
COLUMNS = 2_000
CATEGORIES = 200
MACHINES = 100_000
FORECAST_STEPS = 1_000
BUNDLE_BYTES = 2**31


def require_within(count: float, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise ForewarnError(f"{int(count):,} {what} is past the limit of {limit:,}. {remedy}")
