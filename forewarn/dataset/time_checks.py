"""Checks on machines over time: their sensors, their gaps and their log."""

from collections.abc import Iterator

import numpy as np

from forewarn.core.arrays import varying
from forewarn.dataset.dataset import (
    ACTIVE,
    LIFE,
    TIME,
    UNIT,
)
from forewarn.dataset.failure_log import LOOSE_MATCH, WITHOUT_KIND
from forewarn.dataset.findings import Finding, Subject, counted, verdict
from forewarn.dataset.labels import OUTSIDE_THE_LOG
from forewarn.sources.names import find, listed

_GAP_STEPS = 5
_STUCK_READINGS = 30


def dead_sensors(subject: Subject) -> Iterator[Finding]:
    schema, active = subject.dataset.schema, subject.table[ACTIVE].to_numpy()
    life = subject.table[LIFE].to_numpy()[active]
    constant, stuck = [], {}
    for name in schema.sensors:
        values = subject.table[name].to_numpy()[active]
        if not varying(values):
            constant.append(name)
        elif schema.series and find(name, schema.read.on_change) is None:
            lengths = np.diff(
                np.flatnonzero(np.r_[True, (np.diff(values) != 0) | (np.diff(life) != 0), True])
            )
            # Stuck is what this sensor's own habit of repeating cannot explain.
            frozen = lengths >= max(
                _STUCK_READINGS, 10 * np.quantile(lengths, 0.99, method="lower")
            )
            stuck[name] = int(lengths[frozen].sum())
    yield verdict(
        "constant sensors",
        constant,
        "note",
        f"{listed(constant)}.",
        "There is nothing to learn from them; check the instruments.",
        "None.",
    )
    if schema.series:
        message = counted(stuck, "{name} ({count:,} readings)")
        yield verdict(
            "stuck sensors",
            message,
            "warning",
            f"{message}.",
            "Check the instruments for those periods.",
            "None.",
        )


def gaps(subject: Subject) -> Iterator[Finding]:
    clock, table = subject.dataset.schema.clock, subject.table
    if subject.dataset.schema.series and clock.kind != "rows":
        steps = np.diff(table[TIME].to_numpy())[np.diff(table[UNIT].cat.codes.to_numpy()) == 0]
        long = steps[steps > _GAP_STEPS * clock.step]
        yield verdict(
            "gaps",
            len(long),
            "note",
            f"{len(long):,}, the longest {clock.say(long.max(initial=0))}.",
            "Nothing is judged during a gap.",
            f"Readings come every {clock.say(clock.step)}.",
        )


def failure_log(subject: Subject) -> Iterator[Finding]:
    intake = subject.intake
    loose = [name for name in intake.log if name.startswith(LOOSE_MATCH)]
    entries = {name: count for name, count in intake.log.items() if name not in loose}
    if message := counted(entries, "{name}: {count:,}"):
        yield Finding("failure records", "note", f"{message.capitalize()}.")
    if loose:
        yield Finding(
            "names", "warning", f"Spelled differently: {listed(loose, 20)}.", "Check that it is so."
        )
    if intake.log[WITHOUT_KIND]:
        yield Finding(
            "failure records",
            "warning",
            f"{intake.log[WITHOUT_KIND]:,} entries of the log have no kind, and are ignored.",
            "If they are failures, fill in their kind or add '' to log.failures.",
        )
    if intake.unmatched:
        yield Finding(
            "failure records",
            "warning",
            f"The log names machines that the data lacks: {listed(intake.unmatched)}.",
            "If they are misspelt, correct the log: their failures now count as healthy time.",
        )


def log_coverage(subject: Subject) -> Iterator[Finding]:
    """A silence at either end that chance does not explain. New machines explain an early one."""
    if unlogged := subject.intake.log[OUTSIDE_THE_LOG]:
        yield Finding(
            "log coverage",
            "warning",
            f"{unlogged:,} readings lie so long before the log's first entry, "
            "or after its last, that it was hardly kept then. They are not taken as healthy.",
            "If nothing did fail in that time, set log.complete to true.",
        )
        return
    logged = [time for own in subject.dataset.repairs.values() for time in own]
    time, clock = subject.table[TIME].to_numpy(), subject.dataset.schema.clock
    if subject.intake.log["failures"] and logged and clock.kind == "dates":
        ends = [("first", min(logged) - time.min(), 0.3), ("last", time.max() - max(logged), 0.1)]
        for end, silence, least in ends:
            if (share := silence / np.ptp(time)) > least and (1 - share) ** len(logged) < 0.05:
                yield Finding(
                    "log coverage",
                    "warning",
                    f"The log has no entry in the {end} {clock.say(silence)} of the readings.",
                    "All that time counts as healthy. Complete the log, or cut the readings.",
                )
