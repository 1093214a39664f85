"""How often a person is notified: the simulated fleet, trained to 6 April and then replayed.

No one handles an alarm. Repairs are given as the maintenance log has them, or not at all.
"""

import pandas as pd

from benchmarks.measure import show
from forewarn.bundle.bundle import load_bundle
from forewarn.core.files import write_csv
from forewarn.project.simulate.fleet import fleet
from forewarn.service.engine import Engine, Settings
from forewarn.service.episodes import PRIORITIES
from forewarn.service.repairs import repairs_in
from forewarn.service.state.database import Database
from forewarn.sources.cells import Cells
from tests.project import Project, stages_until

CUT = pd.Timestamp("2025-04-07")
HORIZON = 48 * 3_600


def trained(folder, readings, log):
    """The example's bundle, from what was known at the cut."""
    project = Project.init(folder, "fleet")
    write_csv(project / "data/raw/readings.csv", readings[readings["Time"] < CUT])
    write_csv(project / "data/raw/maintenance.csv", log[log["Start"] < CUT])
    return load_bundle(project.run(*stages_until("bundle")) / "models/model.forewarn")


def replayed(bundle, readings, log):
    """The scored rows, every notice of any priority, and each episode as it ended."""
    engine, rows, notices = Engine(bundle, "", Database(None), Settings(), lambda _: None), [], []
    engine.outbox.post_notice = lambda notice, _clock: notices.append(notice)
    engine.start()
    if log is not None:
        engine.add_repairs(repairs_in(Cells.from_frame(log, "The log"), bundle))
    for _, day in readings.sort_values("Time").groupby(readings["Time"].dt.floor("D")):
        rows += [row for _, row in engine.answer(Cells.from_frame(day, "The replay"))]
    episodes = {episode.id: episode for episode in engine.alarm_log.latest()}
    return pd.DataFrame(rows), notices, episodes


def caught(told, breakdowns):
    """Breakdowns that were told of in advance, by an alarm still on within the horizon.

    `told` holds the machine, when it was told of, and when that alarm was last on.
    """
    return sum(
        any(name == pump and first < end and last >= end - HORIZON for name, first, last in told)
        for pump, end in breakdowns
    )


def figures(bundle, readings, log, repairs):
    rows, notices, episodes = replayed(bundle, readings[readings["Time"] >= CUT], repairs)
    rows["seconds"] = rows["Time"].map(lambda time: pd.Timestamp(time).timestamp())
    broken = log[(log["Kind"] == "Breakdown") & (log["Start"] >= CUT)]
    breakdowns = [(entry.Pump, entry.Start.timestamp()) for entry in broken.itertuples()]
    found = {}
    for name in ("alarm", "health_alarm"):
        raised = (
            rows["raised"].fillna("").str.split("; ").map(lambda names, name=name: name in names)
        )
        on = [
            (pump, time, time)
            for pump, time in rows.loc[rows[name] == 1, ["Pump", "seconds"]].values
        ]
        found[f"every raised {name}"] = int(raised.sum()), caught(on, breakdowns)
    for lowest in PRIORITIES:
        wanted = PRIORITIES[PRIORITIES.index(lowest) :]
        told = [notice.episode for notice in notices if notice.episode.priority in wanted]
        spans = [(e.machine, e.last_on, episodes[e.id].last_on) for e in told]
        found[f"--notify-from {lowest}"] = len(told), caught(spans, breakdowns)
    table = pd.DataFrame(found, index=["notifications", f"caught of {len(breakdowns)}"]).T
    return table.assign(per_breakdown=table["notifications"] / len(breakdowns))


def main(scratch, seeds=(0, 1)):
    """Seed 0 is the example. The other is a fleet on which nothing was developed."""
    for seed in seeds:
        readings, log = fleet(seed=seed)
        bundle = trained(scratch / str(seed), readings, log)
        show(f"Seed {seed}, with repairs", figures(bundle, readings, log, log))
        show(f"Seed {seed}, told of no repair", figures(bundle, readings, log, None))
