"""What the page needs to know of a model, so that it names no analysis itself."""

from dataclasses import asdict
from typing import Any

from forewarn.analyses import analyses
from forewarn.bundle.bundle import Bundle


def overview(bundle: Bundle) -> dict[str, Any]:
    """The clock, the sensors, and the scored columns with how each is shown."""
    schema, clock = bundle.schema, bundle.schema.clock
    horizon = bundle.label.horizon and clock.span(bundle.label.horizon, "label.horizon")
    in_words = clock.say(horizon) if horizon else None
    readouts = [
        readout
        for name, model in bundle.models.items()
        for readout in analyses()[name].readouts(model, clock, in_words)
    ]
    alarms = [alarm for model in bundle.models.values() if (alarm := model.alarm)]
    return {
        "series": schema.series,
        "clock": asdict(clock) | {"unit": clock.unit_for(0)[0], "name": schema.time or "Reading"},
        "sensors": schema.sensors,
        "figures": [asdict(readout) for readout in readouts],
        "alarms": {alarm.column: alarm.reason for alarm in alarms},
        "details": [column for alarm in alarms for column in alarm.details],
    }
