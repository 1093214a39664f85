"""An alarm's record on each machine."""

from pathlib import Path

from forewarn.alarms.planning import Planning
from forewarn.core.arrays import evenly
from forewarn.dataset.dataset import Dataset
from forewarn.presentation.style import BLUE, GREY, INK, ORANGE, RED, figure, legend_below, short

_MOST_MACHINES = 30
_SPANS = {"watched": (GREY, 1.5), "alarm": (ORANGE, 6)}
_MARKS = {"caught": (BLUE, "o"), "missed": (RED, "X"), "false alarm": (INK, "|")}


def draw_timeline(planning: Planning, dataset: Dataset, path: Path) -> None:
    """A line for each machine, with its alarms and its failures, caught or missed."""
    spans, counts = planning.spans, planning.counts
    every = spans["machine"].unique()
    eventful = spans["machine"][spans["kind"] != "watched"].unique()
    pool = every if len(every) <= _MOST_MACHINES or not len(eventful) else eventful
    machines = [pool[at] for at in evenly(len(pool), _MOST_MACHINES)]
    spans = spans[spans["machine"].isin(machines)]
    title = (
        f"{counts.caught} of {counts.failures} failures caught, "
        f"with {counts.false_alarms} false alarms"
    )
    if len(machines) < len(every):
        title += f" ({len(machines)} of {len(every)} machines shown)"
    with figure(path, title, height=1 + 0.2 * len(machines)) as [axes]:
        for kind in _SPANS | _MARKS:
            own = spans[spans["kind"] == kind]
            row = own["machine"].map(machines.index).to_numpy(float)
            start, end = (
                dataset.shown_times(own[name].to_numpy(float)) for name in ("start", "end")
            )
            if kind in _SPANS:
                axes.hlines(row, start, end, _SPANS[kind][0], lw=_SPANS[kind][1], label=kind)
            else:
                axes.plot(
                    start,
                    row,
                    _MARKS[kind][1],
                    color=_MARKS[kind][0],
                    ms=6 + 4 * (kind == "false alarm"),
                    label=kind,
                )
        axes.set_yticks(range(len(machines)), [short(name) for name in machines])
        axes.set(xlabel=short(dataset.schema.time or "reading"), ylim=(len(machines) - 0.3, -0.7))
        legend_below(axes)
