"""What says when a machine runs. A wrong guess discards rows, so the evidence must be clear."""

from typing import NamedTuple

import numpy as np

from forewarn.core.arrays import Array
from forewarn.project.survey.columns import Column
from forewarn.sources.expressions import quoted
from forewarn.sources.names import fold, vocabulary, words_in

_RUNNING = vocabulary("running run operating betrieb läuft")
_ON = vocabulary("on active")
_STATES = vocabulary("status state mode zustand")
_SUBJECTS = vocabulary(
    "machine unit asset equipment engine pump motor turbine compressor fan drive line plant is in "
    "flag signal feedback fb pv op operation"
)
_STOPPED = vocabulary(
    "stopped stop off idle standby shutdown down maintenance offline tripped aus stillstand"
)
_SPEEDS = vocabulary("speed rpm drehzahl velocity")
_DRIVES = _SPEEDS | vocabulary("current amps power kw load")
_MOST_STATES = 8


class _State(NamedTuple):
    column: Column
    condition: str
    stopped: Array  # for each row


def running_state(
    columns: list[Column], machine: Array, failed: Array | None
) -> tuple[Column, str] | None:
    """A column that shows stops, and the condition on it for running.

    `machine` has a code for each row. Stops in which the `failed` rows lie are not left out.
    """
    columns = [column for column in columns if "`" not in column.name]
    declared = [state for state in map(_declared, columns) if state]
    drives = [column for column in columns if column.is_numeric and column.is_named(_DRIVES)]
    measured = [state for column in drives if (state := _measured(column, drives, machine))]
    for state in [*declared, *measured]:
        # Several pumps in one table each have a state, and the plant runs while any does.
        disputed = any((other.stopped != state.stopped).mean() > 0.1 for other in declared)
        hides_failures = failed is not None and state.stopped[failed].sum() > 0.25 * failed.sum()
        if not (disputed or hides_failures):
            return state.column, state.condition
    return None


def _declared(column: Column) -> _State | None:
    """From a status word or a flag, about the machine itself and not its heater or its alarm."""
    name = quoted(column.name)
    about_machine = column.is_named_only(_RUNNING | _ON | _STATES | _SUBJECTS)
    if column.is_numeric:
        if not (about_machine and column.is_flag and column.distinct == 2):
            return None
        means_on = column.is_named(_RUNNING | _ON) or (
            column.is_named(_STATES) and column.present.mean() > 0.5
        )
        return _State(column, f"{name} > 0.5", column.values < 0.5) if means_on else None
    if not 1 < column.distinct <= _MOST_STATES:
        return None
    words = column.words
    running = [w for w in words.names if fold(w) in (_RUNNING | _ON if about_machine else _RUNNING)]
    stops = [w for w in words.names if words_in(w) & _STOPPED or "not" in words_in(w)]
    if not (running and stops):
        return None
    stopped = words.lookup([word in stops for word in words.names]) == 1
    if len(stops) == len(words.names) - 1:
        return _State(column, f"{name} == {running[0]!r}", stopped)
    return _State(column, " and ".join(f"{name} != {word!r}" for word in stops), stopped)


def _measured(column: Column, drives: list[Column], machine: Array) -> _State | None:
    """From a speed or a load that is either near zero, for a while, or well above it."""
    if not len(column.present) or (usual := np.quantile(column.present, 0.9)) <= 0:
        return None
    share = column.values / usual
    stopped, between = np.abs(share) < 0.1, (share >= 0.1) & (share < 0.4)
    if (share <= -0.1).mean() > 0.005 or stopped.mean() <= max(0.002, 4 * between.mean()):
        return None  # it goes both ways, like a robot's joint, or through all values
    in_order = stopped[np.argsort(machine, kind="stable")]
    stops = (np.diff(in_order.astype(int), prepend=0) == 1).sum()
    if stopped.mean() > 0.05 and stopped.sum() < 2 * stops:
        return None  # it flickers from reading to reading
    alike = [other for other in drives if words_in(other.name) & words_in(column.name) & _DRIVES]
    alike += [other for other in drives if other.is_named(_SPEEDS)]
    for other in alike:
        size = np.abs(np.nan_to_num(other.values))
        if (size[stopped] > 0.3 * np.quantile(size, 0.9)).mean() > 0.2:
            return None  # another drive works on meanwhile
    return _State(column, f"{quoted(column.name)} > {float(f'{0.3 * usual:.2g}'):g}", stopped)
