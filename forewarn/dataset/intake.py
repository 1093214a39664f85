"""The account of what ingest could not use."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Intake:
    """What was set aside or corrected on the way in, for the quality report."""

    set_aside: Counter[str] = field(default_factory=Counter)
    statuses: dict[str, Counter[str]] = field(default_factory=dict)
    log: Counter[str] = field(default_factory=Counter)
    unmatched: list[str] = field(default_factory=list)  # machines that only the log names
    remarks: list[str] = field(default_factory=list)  # columns in another spelling or unit
    sampled: bool = False  # only the start of the data was read
