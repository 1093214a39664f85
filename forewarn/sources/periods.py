"""Files and sheets that hold one machine's readings for a day, a month or a year each."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

_YEAR = r"(?:19|20)\d\d"
_MONTH_NAME = (
    r"jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|märz|apr(?:il)?|ma[iy]|jun[ei]?|jul[iy]?|aug(?:ust)?"
    r"|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?"
)
_CLOCK = r"(?:[T_ -]\d\d(?:[-_.:h]?\d\d){1,2}Z?)?"
_PERIOD = re.compile(
    r"(?i)(?:(?:year|month|day|hour|date|dt)=[^/]*"
    rf"|(?<!\d){_YEAR}[-_./]?(?:0[1-9]|1[0-2])(?:[-_./]?[0-3]\d{_CLOCK})?(?!\d)"
    rf"|(?<!\d)\d\d?[-_.]\d\d?[-_.]{_YEAR}{_CLOCK}(?!\d)"
    rf"|(?<![a-z])(?:{_YEAR}[-_ ]?)?(?:{_MONTH_NAME}"
    r"|q[1-4]|(?:week|[ck]w)[-_ ]?\d\d?|(?<=\d\d\d\d-)w\d\d)"
    rf"(?:[-_ ]?{_YEAR})?(?![a-z\d])"
    r"|(?<![^\W_])(?<![a-z]-)20[0-3]\d(?![^\W_]))"  # a year by itself, but not pump P-2001
)
_MARKS = " _-.()"
_FOLLOWS_WITHIN_STEPS = 5


def without_period(name: str) -> str:
    """'line 1/pump' for '2024/line 1/pump_2024-03-14'."""
    parts = (part.strip(_MARKS) for part in _PERIOD.sub("", name).split("/"))
    return "/".join(filter(None, parts))


def machines_of_periods(
    spans: Mapping[str, tuple[float, float]], step: float
) -> dict[str, str] | None:
    """Each file's machine if the files are periods, and None if they are machines or runs.

    `spans` has each file's first and last time, and `step` is the time between readings. Files are
    periods if their names differ by a date, or if each takes up where another left off. A lone
    machine has the empty name.
    """
    by_machine = defaultdict(list)
    for name, span in spans.items():
        by_machine[without_period(name)].append(span)
    if len(by_machine) < len(spans) and all(map(_one_after_another, by_machine.values())):
        return {name: without_period(name) if len(by_machine) > 1 else "" for name in spans}
    ordered = sorted(spans.values())
    gaps = [later[0] - earlier[1] for earlier, later in pairwise(ordered)]
    if _one_after_another(ordered) and max(gaps, default=0) <= _FOLLOWS_WITHIN_STEPS * step:
        return dict.fromkeys(spans, "")
    return None


def _one_after_another(spans: list[tuple[float, float]]) -> bool:
    """Exports often overlap a little, but machines that run side by side overlap throughout."""
    return all(
        earlier[1] - later[0] <= min(earlier[1] - earlier[0], later[1] - later[0]) / 4
        for earlier, later in pairwise(sorted(spans))
    )
