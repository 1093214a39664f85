"""What is known of machines before their readings arrive: repairs, births and baselines."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from forewarn.core.arrays import Array
from forewarn.sources.names import fold, loosely

TEST_SUFFIX = " (test)"  # tells a test file's machine from its namesake in the training data
LEAST_LIVES = 4  # with fewer, age and baseline would only tell the lives apart

Repairs = dict[str, list[float]]  # by machine, the times at which it was back in service as new


def fingerprint(reading: Array) -> int:
    return zlib.crc32(np.nan_to_num(reading).astype(np.float32).tobytes())


@dataclass(frozen=True)
class Lives:
    """One entry for each life, from new or repaired to the next repair, seen in training."""

    machines: list[str]
    born: Array
    seen: Array  # early readings that it has had
    totals: Array  # lives × sensors: the baseline's sums ...
    counts: Array  # ... and the readings in each
    repairs: Repairs = field(default_factory=dict)
    new_until: float | None = None  # a counter this low proves that a machine is new
    namesakes: dict[str, Array] = field(default_factory=dict)  # their readings' fingerprints

    @cached_property
    def _by_machine(self) -> dict[str, list[int]]:
        lives = defaultdict(list)
        for life, machine in enumerate(self.machines):
            lives[machine].append(life)
        return dict(lives)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Also 'p1' for 'P-01' and 'pump' for 'line 1/pump', where they can mean only one."""
        machines, bare = [*self._by_machine, *self.repairs], defaultdict(set)
        for machine in machines:
            bare[fold(machine.rpartition("/")[2])].add(machine)
            bare[loosely(machine)].add(machine)
        unique = {name: found.pop() for name, found in bare.items() if len(found) == 1}
        return unique | {fold(machine): machine for machine in machines}

    def identify(self, name: str, reading: Array) -> str:
        """The known machine that `name` means, or `name` itself.

        Of two namesakes it is the test file's, unless this very reading was the other's.
        """
        spellings = fold(name), fold("/".join(name.split("/")[-2:])), loosely(name)
        machine = next(filter(None, map(self._spellings.get, spellings)), name)
        if machine in self.namesakes and fingerprint(reading) not in self.namesakes[machine]:
            return machine + TEST_SUFFIX
        return machine

    def life_at(self, machine: str, since: float, time: float) -> int | None:
        """The life that began between the machine's last repair and `time`."""
        lives = self._by_machine.get(machine, [])
        return next((life for life in reversed(lives) if since <= self.born[life] <= time), None)

    def was_born_between(self, machine: str, start: float, end: float) -> bool:
        return any(start <= self.born[life] <= end for life in self._by_machine.get(machine, []))

    def __contains__(self, machine: str) -> bool:
        return machine in self._by_machine
