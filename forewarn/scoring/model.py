"""What the scorer needs of a frozen model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from forewarn.alarms.policy import Policy
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch

Scores = dict[str, Array]  # by column; NaN or None where a row is not judged


@dataclass(frozen=True)
class Alarm:
    """A model's alarm, as the scored columns give it."""

    column: str  # 1 while it is on
    reason: str
    policy: Policy
    priority: Literal["low", "medium", "high"] = "high"
    warm_up: int | None = None  # readings of the past without which quiet proves nothing
    details: tuple[str, ...] = ()  # further text columns, filled while it is on
    min_lead: float = 0  # time to act, in the clock's units: a later alarm catches nothing


@dataclass(frozen=True)
class Assessment:
    """A model's view of a batch. Each array has a row for each of the batch's."""

    figures: Scores  # by the model's `columns`
    excess: Array | None = None  # 0 or more at the alarm's threshold; NaN if it is not judged
    # Given the positions at which the alarm is on: the text of its reason and of each detail.
    explain: Callable[[Array], list[Array]] | None = None
    inconclusive: Array | None = None  # where quiet proves nothing, as an input is missing
    flags: Array | None = None
    # Rows × sensors: what each should have read. Called only where that is to be shown.
    expected: Callable[[], Array] | None = None


class FrozenModel(Protocol):
    """A dataclass of plain data that an archive can store. It needs no fitting library."""

    @property
    def columns(self) -> list[str]:
        """Its numeric columns, the main one first."""

    @property
    def alarm(self) -> Alarm | None:
        """None for a model that only informs."""

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        """`earlier` holds the figures of the models before it, for the same rows."""
