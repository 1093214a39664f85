"""`forewarn review`: Markdown for a pull request."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from forewarn.analyses.risk.review import differences
from forewarn.analyses.verdicts import LEVEL, Difference
from forewarn.project.review.sides import WORKSPACE, Side, load_side, resolve

# Recall and precision trade against each other, so a fall in one alone is a choice, not a fault.
_REGRESSIONS = ("average precision", "cost per failure")


def review_revisions(base: str, rev: str | None, project: Path = Path()) -> tuple[str, bool]:
    """The review, and whether it found a real regression."""
    commits = resolve(project, base), resolve(project, rev) if rev and rev != WORKSPACE else None
    return review(
        load_side(project, base, commits[0]), load_side(project, rev or WORKSPACE, commits[1])
    )


def review(base: Side, rev: Side) -> tuple[str, bool]:
    names = [_text(base.name), _text(rev.name)]
    found: list[Difference] = []
    if isinstance(base.operating, str) or isinstance(rev.operating, str):
        reason = base.operating if isinstance(base.operating, str) else rev.operating
        results = [f"There is no risk model to compare: {_text(str(reason))}"]
    else:
        before, after = base.operating.out_of_fold, rev.operating.out_of_fold
        found, paired = differences(before, after, rev.operating.settings)
        header = ["metric", *names, f"difference ({LEVEL:.0%} interval)", "verdict"]
        results = [
            _table(header, map(_row, found)),
            f"{_basis(paired, len(before), len(after))} Costs are those of {names[1]}. "
            "No test row is used.",
        ]
    changed = [
        [
            key,
            *(_text(json.dumps(side.params.get(key), ensure_ascii=False)) for side in (base, rev)),
        ]
        for key in base.params | rev.params
        if base.params.get(key) != rev.params.get(key)
    ]
    moved = [
        [key, *(str(side.metrics.get(key, "")) for side in (base, rev))]
        for key in base.metrics | rev.metrics
        if base.metrics.get(key) != rev.metrics.get(key)
    ]
    parts = [
        f"## {names[1]} against {names[0]}",
        *([_headline(found)] if found else []),
        *results,
        "### What changed",
        _table(["param", *names], changed) if changed else "No param changed.",
        "The data is the same." if base.data == rev.data else "The data in `data/raw` changed.",
        *map(_text, [*base.remarks, *rev.remarks]),
    ]
    if moved:
        parts += [
            "### Held-out figures, as last reproduced and without a verdict",
            _table(["metric", *names], moved),
        ]
    regressed = any(own.verdict == "worse" and own.metric in _REGRESSIONS for own in found)
    return "\n\n".join(parts), regressed


def _headline(found: list[Difference]) -> str:
    by_verdict = {
        verdict: ", ".join(own.metric for own in found if own.verdict == verdict)
        for verdict in ("better", "worse")
    }
    said = [
        f"**{verdict.capitalize()}:** {names}." for verdict, names in by_verdict.items() if names
    ]
    return " ".join(said) or "**Within noise** on every metric."


def _basis(paired: int | None, before: int, after: int) -> str:
    if paired == before == after:
        return f"Paired on the same {paired:,} out-of-fold rows."
    differ = f"The rows differ ({before:,} and {after:,} out of fold)"
    if paired:
        return f"{differ}: the figures are paired on the {paired:,} that both sides have."
    return (
        f"{differ}, or their labels do: the sides are resampled apart, "
        "and the data may be the cause."
    )


def _row(found: Difference) -> list[str]:
    digits = {"cost per failure": ",.0f", "Brier score": ".4f"}.get(found.metric, ".3f")
    change = f"{found.rev - found.base:+{digits}} ({found.low:+{digits}} to {found.high:+{digits}})"
    return [found.metric, f"{found.base:{digits}}", f"{found.rev:{digits}}", change, found.verdict]


def _table(header: list[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _text(text: str) -> str:
    """Shown as it is, not as Markdown, HTML or a mention."""
    return re.sub(r"([\\`*_\[\]<>|$&!#~@])", r"\\\1", " ".join(text.split()))
