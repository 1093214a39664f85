"""Checks on machines over time: their sensors, their gaps and their log."""

from collections.abc import Iterator

from forewarn.checks.findings import Finding, Subject, counted, verdict
from forewarn.checks.tally import GAP
from forewarn.core.clock import DAY
from forewarn.dataset.dataset import TIME
from forewarn.dataset.failure_log import LOOSE_MATCH, WITHOUT_KIND
from forewarn.dataset.labels import OUTSIDE_THE_LOG
from forewarn.sources.names import listed


def dead_sensors(subject: Subject) -> Iterator[Finding]:
    """Sensors that never change, and those that froze for a while."""
    schema, tally = subject.dataset.schema, subject.tally
    constant = [name for name in schema.sensors if not tally.highest[name] > tally.lowest[name]]
    yield verdict(
        "constant sensors",
        constant,
        "note",
        f"{listed(constant)}.",
        "There is nothing to learn from them; check the instruments.",
        "None.",
    )
    if schema.series:
        message = counted(tally.stuck, "{name} ({count:,} readings)")
        yield verdict(
            "stuck sensors",
            message,
            "warning",
            f"{message}.",
            "Check the instruments for those periods.",
            "None.",
        )


def gaps(subject: Subject) -> Iterator[Finding]:
    """Times in which a machine gave no reading."""
    clock, count = subject.dataset.schema.clock, subject.tally.rows["after a gap"]
    if subject.dataset.schema.series and clock.kind != "rows":
        yield verdict(
            "gaps",
            count,
            "note",
            f"{count:,}, the longest {clock.say(subject.tally.highest[GAP])}.",
            "Nothing is judged during a gap.",
            f"Readings come every {clock.say(clock.step)}.",
        )


def failure_log(subject: Subject) -> Iterator[Finding]:
    """What became of the log's entries."""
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


def daily_readings(subject: Subject) -> Iterator[Finding]:
    """A row that sums up the day of its date knows of a failure later on that day."""
    clock, lives = subject.dataset.schema.clock, subject.dataset.lives
    if clock.kind != "dates" or clock.step < DAY or subject.tally.lowest[TIME] % DAY:
        return
    if subject.intake.log["failures"] and (lives["end"][~lives["censored"]] % DAY).any():
        yield Finding(
            "daily readings",
            "warning",
            "The readings have only dates, and each is taken to be known when its day begins.",
            "If a row sums up its day, add a day to its date. Otherwise it sees failures coming "
            "that have already happened, and the figures flatter.",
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
    logged = [time for times in subject.dataset.repairs.values() for time in times]
    start, stop = subject.tally.lowest[TIME], subject.tally.highest[TIME]
    clock = subject.dataset.schema.clock
    if subject.intake.log["failures"] and logged and clock.kind == "dates":
        ends = [("first", min(logged) - start, 0.3), ("last", stop - max(logged), 0.1)]
        for end, silence, least in ends:
            if (share := silence / (stop - start)) > least and (1 - share) ** len(logged) < 0.05:
                yield Finding(
                    "log coverage",
                    "warning",
                    f"The log has no entry in the {end} {clock.say(silence)} of the readings.",
                    "All that time counts as healthy. Complete the log, or cut the readings.",
                )
