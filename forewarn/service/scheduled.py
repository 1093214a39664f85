"""`forewarn score --notify`: exports that come by the hour or the day, as one feed.

Each export goes through the live engine, with a state that lasts from run to run. So windows carry
over, readings that an earlier export had are left out, and a problem is told of once.
"""

import math
import os
from dataclasses import replace
from pathlib import Path

from forewarn.core.errors import ForewarnError
from forewarn.service.notifications import TARGETS_VARIABLE
from forewarn.service.opening import Deployment, running_engine
from forewarn.service.repairs import read_work
from forewarn.sources.live.recording import Recording


def notify_of(deployment: Deployment, export: Path, repairs: Path | None) -> str:
    """Notifies of what is new in the export, and returns a line on how that went."""
    if not os.environ.get(TARGETS_VARIABLE, "").strip():
        raise ForewarnError(f"--notify needs Apprise URLs in {TARGETS_VARIABLE}. Set it.")
    bundle = deployment.bundle
    source = Recording(export, bundle.schema, bundle.run_in(export), math.inf, by_time=True)
    deployment = replace(deployment, state=deployment.folder(None, prefix="score"))
    with running_engine(deployment, None, lambda _: None) as engine, engine.working():
        # A first export may hold years, and nobody needs to hear of the problems that are over.
        is_backlog = bundle.schema.series and not engine.machines.by_key
        if repairs:
            work = read_work(repairs, bundle)
            engine.add_repairs(work.repairs, failures=work.failures)
        for delivery in source.deliveries({}, engine.say):
            engine.take(delivery, source)
        standing = {episode.id for episode in engine.episodes.current.values()}
        engine.outbox.thin_out(lambda episode: episode in standing or not is_backlog)
    if failing := engine.outbox.failing():
        raise ForewarnError(f"Cannot reach {failing}. The notifications are kept for the next run.")
    return f"{engine.outbox.sent:,} notification(s) sent; {len(standing):,} alarm(s) stand."
