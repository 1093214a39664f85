"""`forewarn review`: Markdown for a pull request."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from forewarn.analyses.verdicts import LEVEL, Difference, Verdicts
from forewarn.project.review.sides import WORKSPACE, Side, load_side, resolve, reviewed_analyses

if TYPE_CHECKING:
    from forewarn.service.compare import Comparison


def review_revisions(base: str, rev: str | None, project: Path = Path()) -> tuple[str, bool]:
    """The review, and whether it found a real regression."""
    commits = resolve(project, base), resolve(project, rev) if rev and rev != WORKSPACE else None
    return review(
        load_side(project, base, commits[0]), load_side(project, rev or WORKSPACE, commits[1])
    )


def review(base: Side, rev: Side) -> tuple[str, bool]:
    """Each analysis that either side has. Losing one is a regression too."""
    names = [_text(base.name), _text(rev.name)]
    headlines, details, regressed = [], [], False
    for analysis in reviewed_analyses():
        before, after = base.results[analysis.name], rev.results[analysis.name]
        if isinstance(before, str) and isinstance(after, str):
            continue
        if isinstance(before, str):
            headline = f"**New.** {names[0]} has none: {_text(before)}"
        elif isinstance(after, str):
            headline, regressed = f"**Lost.** {names[1]} has none: {_text(after)}", True
        else:
            verdicts = analysis.review(before, after)
            found = verdicts.differences
            regressed |= any(change.decisive and change.verdict == "worse" for change in found)
            headline = _headline(verdicts)
            if tables := _tables(verdicts, names):
                details += [f"### {analysis.title}", *tables, _text(verdicts.basis)]
        headlines.append(f"- {analysis.title}: {headline}")
    parts = [
        f"## {names[1]} against {names[0]}",
        "\n".join(headlines) or "Neither side has a model to compare.",
        "### What changed",
        _changed_params(base, rev, names),
        "The data is the same." if base.data == rev.data else "The data in `data/raw` changed.",
        *map(_text, [*base.remarks, *rev.remarks]),
        *details,
    ]
    return "\n\n".join(parts), regressed


def review_bundles(comparison: "Comparison") -> str:
    """What `forewarn compare` prints."""
    unjudged = {f"{name}: share of the time": pair for name, pair in comparison.unjudged.items()}
    verdicts = Verdicts(comparison.differences, " ".join(comparison.basis), dict(unjudged))
    lost = [f"**Lost.** The candidate has no {_text(name)}." for name in comparison.lost]
    tables = _tables(verdicts, ["deployed", "candidate"])
    return "\n\n".join([f"The candidate: {_headline(verdicts)}", *lost, *tables, verdicts.basis])


def _changed_params(base: Side, rev: Side, names: list[str]) -> str:
    rows = []
    for key in base.params | rev.params:
        values = base.params.get(key), rev.params.get(key)
        if values[0] != values[1]:
            shown = (json.dumps(value, ensure_ascii=False, default=str) for value in values)
            rows.append([key, *map(_text, shown)])
    return _table(["param", *names], rows) if rows else "No param changed."


def _moved(verdicts: Verdicts) -> list[list[str]]:
    """The figures without a verdict that differ as shown."""
    rows = [
        [_text(metric), *("" if value is None else f"{round(value, 4):,}" for value in values)]
        for metric, values in verdicts.unjudged.items()
    ]
    return [row for row in rows if row[1] != row[2]]


def _headline(verdicts: Verdicts) -> str:
    if not verdicts.differences:
        return "its figures moved, and get no verdict." if _moved(verdicts) else "no figure moved."
    said = []
    for verdict in ("better", "worse"):
        if names := [found.metric for found in verdicts.differences if found.verdict == verdict]:
            said.append(f"**{verdict.capitalize()}:** {', '.join(names)}.")
    return " ".join(said) or "**Within noise** on every metric."


def _tables(verdicts: Verdicts, names: list[str]) -> list[str]:
    tables = []
    if verdicts.differences:
        header = ["metric", *names, f"difference ({LEVEL:.0%} interval)", "verdict"]
        tables.append(_table(header, map(_row, verdicts.differences)))
    if moved := _moved(verdicts):
        tables.append(_table(["without a verdict", *names], moved))
    return tables


def _row(found: Difference) -> list[str]:
    digits = found.digits
    change = f"{found.rev - found.base:+{digits}} ({found.low:+{digits}} to {found.high:+{digits}})"
    return [found.metric, f"{found.base:{digits}}", f"{found.rev:{digits}}", change, found.verdict]


def _table(header: list[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _text(text: str) -> str:
    """Shown as it is, not as Markdown, HTML or a mention."""
    return re.sub(r"([\\`*_\[\]<>|$&!#~@])", r"\\\1", " ".join(text.split()))
