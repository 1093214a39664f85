"""What says when a machine runs. A wrong guess discards rows, so the evidence must be clear."""

from typing import NamedTuple

import numpy as np

from forewarn.core.arrays import Array
from forewarn.project.survey.columns import Column
from forewarn.sources.expressions import quoted
from forewarn.sources.names import fold, listed, vocabulary, words_in

_RUNNING = vocabulary("running run operating betrieb läuft")
_ON = vocabulary("on active")
_STATES = vocabulary("status state mode zustand")
_SUBJECTS = vocabulary(
    "machine unit asset equipment engine pump motor turbine compressor fan drive line plant is in "
    "flag signal feedback fb pv op operation"
)
_STOPPED = vocabulary(
    "stopped stop off shutdown down maintenance maint repair offline trip tripped not aus "
    "stillstand wartung"
)
_WAITING = vocabulary("idle standby")  # at rest in one plant, and turning unloaded in another
_SPEEDS = vocabulary("speed rpm drehzahl velocity")
_DRIVES = _SPEEDS | vocabulary("current amps power kw load")
_MOST_STATES = 8
_AT_REST = 0.1  # of a reading's usual value while the machine runs
_AT_WORK = 0.3  # likewise
_NEARLY_ALL = 0.9


class RunningState(NamedTuple):
    """A column that shows stops, and the condition on it for running."""

    column: Column
    condition: str
    stopped: Array  # for each row
    remarks: tuple[str, ...] = ()  # what each status word was taken for


def running_state(
    columns: list[Column], machine: Array, failed: Array | None
) -> RunningState | None:
    """The clearest sign of stops, if there is any.

    `machine` has a code for each row. Stops in which the `failed` rows lie are not left out.
    """
    columns = [column for column in columns if "`" not in column.name]
    declared = [state for column in columns if (state := _declared(column, columns))]
    drives = [column for column in columns if column.is_numeric and column.is_named(_DRIVES)]
    measured = [state for column in drives if (state := _measured(column, drives, machine))]
    for state in [*declared, *measured]:
        # Several pumps in one table each have a state, and the plant runs while any does.
        disputed = any((other.stopped != state.stopped).mean() > 0.1 for other in declared)
        hides_failures = failed is not None and state.stopped[failed].sum() > 0.25 * failed.sum()
        if not (disputed or hides_failures):
            return state
    return None


def _declared(column: Column, columns: list[Column]) -> RunningState | None:
    """From a status word or a flag, about the machine itself and not its heater or its alarm."""
    name = quoted(column.name)
    about_machine = column.is_named_only(_RUNNING | _ON | _STATES | _SUBJECTS)
    if column.is_numeric:
        if not (about_machine and column.is_flag and column.distinct == 2):
            return None
        means_on = column.is_named(_RUNNING | _ON) or (
            column.is_named(_STATES) and column.present.mean() > 0.5
        )
        return RunningState(column, f"{name} > 0.5", column.values < 0.5) if means_on else None
    if not 1 < column.distinct <= _MOST_STATES:
        return None
    words = column.words
    running = [w for w in words.names if fold(w) in (_RUNNING | _ON if about_machine else _RUNNING)]
    if not running:
        return None
    runs = words.lookup([word in running for word in words.names]) == 1
    gauges = _gauges(columns, runs)
    meanings = {
        word: (False, "by its name")
        if word in running
        else _is_stop(word, gauges, words.codes == code)
        for code, word in enumerate(words.names)
    }
    if not (stops := [word for word, (is_stop, _) in meanings.items() if is_stop]):
        return None
    stopped = words.lookup([word in stops for word in words.names]) == 1
    condition = " and ".join(f"{name} != {word!r}" for word in stops)
    if len(stops) == len(words.names) - 1:
        condition = f"{name} == {running[0]!r}"
    remarks = tuple(
        f"{column.name} {word!r} is taken for {'stopped' if is_stop else 'running'}, {why}."
        for word, (is_stop, why) in meanings.items()
    )
    return RunningState(column, condition, stopped, remarks)


def _gauges(columns: list[Column], runs: Array) -> dict[str, Array]:
    """The readings that show work, each as a share of its usual value in the rows that run.

    They are the speeds and loads or, without any, all that keep clear of zero while it runs.
    """
    steady = {}
    for column in (column for column in columns if column.is_numeric and not column.is_flag):
        values = np.abs(column.values[runs & np.isfinite(column.values)])
        if len(values) and np.quantile(values, 1 - _NEARLY_ALL) > _AT_REST * np.median(values):
            steady[column.name] = np.abs(column.values) / np.median(values)
    drives = {name: share for name, share in steady.items() if words_in(name) & _DRIVES}
    return drives or steady


def _is_stop(word: str, gauges: dict[str, Array], rows: Array) -> tuple[bool, str]:
    """Whether a status word means a stop, and why. A fault may be a trip or a mere warning."""
    if words_in(word) & _STOPPED:
        return True, "by its name"
    shares = {name: share[rows & np.isfinite(share)] for name, share in gauges.items()}
    shares = {name: share for name, share in shares.items() if len(share)}
    resting = [name for name, share in shares.items() if (share < _AT_REST).mean() >= _NEARLY_ALL]
    working = [name for name, share in shares.items() if np.median(share) >= _AT_WORK]
    driven = [name for name in working if words_in(name) & _DRIVES]
    if driven:
        return False, f"as it still shows {listed(driven)}"
    if resting and len(resting) >= len(working):
        return True, f"as it shows next to no {listed(resting)}"
    if words_in(word) & _WAITING:
        return True, "by its name"
    return False, "as nothing shows a stop"


def _measured(column: Column, drives: list[Column], machine: Array) -> RunningState | None:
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
    return RunningState(column, f"{quoted(column.name)} > {float(f'{0.3 * usual:.2g}'):g}", stopped)
