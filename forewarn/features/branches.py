"""A machine's history as a few branches, so that a wrong time cannot spoil it.

When the time leaps, nothing tells an outage from a wrong date until later readings come. So the
state from before the leap is kept as a branch of its own. Each reading continues the branch that
it fits best, and a branch that nothing continues is in time forgotten.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from forewarn.features.memory import Remembered

# In a machine's usual intervals between readings:
LEAP = 2.5  # beyond it, a time may be wrong
SILENCE = 5  # beyond it, a machine that is not heard from is silent
OUTAGE = 24  # beyond it, windows start anew

MOST_BRANCHES = 8


@dataclass(frozen=True)
class Life:
    """A machine since it was new or last repaired."""

    born: float  # its age counts from here; NaN if that is not known
    first_seen: float
    has_baseline: bool
    readings: int  # in service so far, which places a reading within the baseline


@dataclass(frozen=True)
class Branch:
    """All that is known of a machine after some reading."""

    last: float = -np.inf  # that reading's time
    until: float = np.inf  # another branch holds the readings from here on
    readings: int = 0
    intervals: tuple[float, float] = (0.0, 0.0)  # between the last three readings
    since_stop: int | None = None
    repaired: float = -np.inf  # the latest repair before that reading
    watched_since: float = -np.inf  # when readings of this life began, in service or not
    life: Life | None = None
    position: int = 0  # readings in service since the last repair or outage
    resumed: bool = False  # they did not begin with the life's first reading
    after_outage: bool = False
    memory: Remembered = field(default_factory=dict)

    def pace(self, step: float) -> float:
        """The machine's usual interval, which may be longer than the data's `step`."""
        return max(step, min(self.intervals))


@dataclass
class Track:
    """One machine's branches, the most recently continued last."""

    machine: str  # as the model knows it
    branches: list[Branch] = field(default_factory=lambda: [Branch()])
    first_heard: float = np.inf
    previous: float = -np.inf  # the time of the reading that arrived last

    @property
    def leader(self) -> Branch:
        """The branch that most readings bear out."""
        return max(self.branches, key=lambda branch: (branch.readings, branch.last))

    def branch_for(self, time: float, step: float) -> Branch | None:
        """The branch that a reading continues. None if it is late or repeated."""
        leader = self.leader
        pace = max(branch.pace(step) for branch in self.branches)
        fitting = [
            branch
            for branch in self.branches
            if branch.last < time
            and (branch is leader or time < branch.until or time - branch.last <= LEAP * step)
        ]
        return max(
            fitting,
            key=lambda branch: (time - branch.last <= OUTAGE * pace, branch.readings, branch.last),
            default=None,
        )

    def uncontested_until(self, branch: Branch) -> float:
        """Up to what time rising readings are sure to continue this branch."""
        if branch is not self.leader:
            return -np.inf
        ahead = (other.last for other in self.branches if other.last > branch.last)
        return min(ahead, default=np.inf)

    def continue_with(self, parent: Branch, child: Branch, leap_to: float | None) -> None:
        """`child` takes its parent's place. After a leap, the parent stays beside it."""
        self.branches = [branch for branch in self.branches if branch is not parent]
        if leap_to is not None:
            self.branches.append(replace(parent, until=min(parent.until, leap_to)))
        self.branches.append(child)
        if len(self.branches) > MOST_BRANCHES:
            del self.branches[1 if self.branches[0] is self.leader else 0]
