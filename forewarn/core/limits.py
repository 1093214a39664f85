"""The largest inputs accepted. docs/scale.md lists them for users."""

from forewarn.core.errors import ForewarnError

ROWS = 1_000_000_000
SNAPSHOTS = 20_000_000  # their split lists every row
READINGS = 200_000_000  # rows × sensors held in memory at once, such as one machine's
ENTRIES = 100_000_000  # long-form values held in memory at once
COLUMNS = 2_000
CATEGORIES = 200
MACHINES = 100_000
FORECAST_STEPS = 1_000
LINE = 2**22  # characters in one line of a text file
SHEET_CELLS = 50_000_000
WORKBOOK_BYTES = 2**30  # unpacked
PARTITION_CELLS = 10_000_000  # how much of the ingested table is worked on at once
OUTLINED_ROWS = 2_000_000  # how many readings' times place the split, and a log's period
TESTED_ROWS = 2_000_000  # about; beyond them, only some machines are tested on
SURVEYED_CELLS = 30_000_000  # how much of the data `init` looks at
PIECE_CELLS = 4_000_000  # how much of a file is read at once
BUNDLE_BYTES = 2**31
REQUEST_BYTES = 2**23  # in a request to the service, or an MQTT message
REQUEST_READINGS = 10_000
KEPT_READINGS = 5_000  # of each live machine, unless the user says otherwise


def require_within(count: float, limit: int, what: str, remedy: str) -> None:
    """Refuse a count of `what` that is past the limit."""
    if count > limit:
        raise ForewarnError(f"{int(count):,} {what} is past the limit of {limit:,}. {remedy}")
