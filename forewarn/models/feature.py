"""What a column of a model's inputs is."""

from typing import Literal, NamedTuple

# "life" features need the machine's early life to have been seen.
Kind = Literal["raw", "derived", "combination", "history", "life", "record"]


class Feature(NamedTuple):
    """One input, as reasons and importances name it."""

    name: str
    kind: Kind
    source: str  # the reading that it describes
    levels: tuple[str, ...] | None = None  # for a category, whose values are positions in it
