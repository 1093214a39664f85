"""What is known of machines before their readings arrive: repairs, ages and baselines."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from forewarn.core.arrays import Array
from forewarn.dataset.lives import Repairs
from forewarn.sources.names import fold, loosely

LEAST_LIVES = 4  # with fewer, age and baseline would only tell the lives apart


def _nothing() -> Array:
    return np.empty(0)


@dataclass(frozen=True)
class KnownLives:
    """One entry for each life that the data held, from new or repaired to the next repair."""

    machines: list[str] = field(default_factory=list)
    first_reading: Array = field(default_factory=_nothing)  # its time
    born: Array = field(default_factory=_nothing)  # age counts from here; NaN if it is not known
    # The baselines, which let a later slice of a life be judged. Empty until they are packed.
    seen: Array = field(default_factory=_nothing)  # early readings that each life has had
    totals: Array = field(default_factory=_nothing)  # lives × sensors: the baseline's sums ...
    counts: Array = field(default_factory=_nothing)  # ... and the readings in each
    repairs: Repairs = field(default_factory=dict)
    new_until: float | None = None  # a counter this low proves that a machine is new
    successors: dict[str, str] = field(default_factory=dict)  # a name that a later machine took

    @cached_property
    def _by_machine(self) -> dict[str, list[int]]:
        lives = defaultdict(list)
        for life, machine in enumerate(self.machines):
            lives[machine].append(life)
        return dict(lives)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Also 'p1' for 'P-01' and 'pump' for 'line 1/pump', where they can mean only one."""
        machines, meanings = [*self._by_machine, *self.repairs], defaultdict(set)
        for machine in machines:
            meanings[fold(machine.rpartition("/")[2])].add(machine)
            meanings[loosely(machine)].add(machine)
        unique = {name: found.pop() for name, found in meanings.items() if len(found) == 1}
        return unique | {fold(machine): machine for machine in machines}

    def spelling_of(self, name: str) -> str:
        """The known machine's name that `name` is another spelling of, or `name` itself."""
        spellings = fold(name), fold("/".join(name.split("/")[-2:])), loosely(name)
        return next(filter(None, map(self._spellings.get, spellings)), name)

    def identify(self, name: str) -> str:
        """The known machine that `name` means, or `name` itself."""
        machine = self.spelling_of(name)
        return self.successors.get(machine, machine)

    def life_at(self, machine: str, repaired: float, time: float) -> int | None:
        """The life whose readings began between the machine's last repair and `time`."""
        lives = reversed(self._by_machine.get(machine, []))
        return next((life for life in lives if repaired <= self.first_reading[life] <= time), None)

    def __contains__(self, machine: str) -> bool:
        return machine in self._by_machine
