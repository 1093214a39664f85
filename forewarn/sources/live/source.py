"""What every live source is: a generator of deliveries that resumes from a stored position."""

import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self
from urllib.parse import unquote, urlsplit

from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells

PASSWORD_VARIABLE = "FOREWARN_PASSWORD"
TICK_SECONDS = 0.25  # a quiet source yields this often, so that its reader can keep time
ROWS_PER_DELIVERY = 5_000

Position = dict[str, Any]  # JSON that only the source understands
Say = Callable[[str], None]


class SourceDownError(ForewarnError):
    """The source cannot be reached just now. Its reader tries again."""


@dataclass(frozen=True)
class Delivery:
    """Readings as they came. One without any shows that the source is up."""

    pieces: Sequence[Cells] = ()
    position: Position | None = None  # stored in the same transaction as the readings
    starts_over: bool = False  # the feed is being sent again from its very first reading
    is_last: bool = False
    export_span: float = 0  # where readings come as whole exports: the time that the latest covers


Deliveries = Generator[Delivery, None, None]


class Source(Protocol):
    """A feed of readings. To add one, write this and name its scheme in `opening.py`."""

    @property
    def key(self) -> str:
        """What its position is stored under."""

    @property
    def name(self) -> str:
        """For messages and the page, so without any secret."""

    def deliveries(self, position: Position, say: Say) -> Deliveries:
        """The readings after `position`, which is empty at the first start.

        The generator is resumed only once its last delivery is on disk, so the code after a
        `yield` is the place to acknowledge it.
        """


@dataclass(frozen=True)
class Address:
    """A source's URL, with its secret kept apart."""

    url: str = field(repr=False)
    public: str  # without user, password or options
    user: str | None
    password: str | None = field(repr=False)

    @classmethod
    def from_url(cls, url: str) -> Self:
        """The password is the URL's, or else the environment's."""
        try:
            parts = urlsplit(url, allow_fragments=False)
            parts.port  # noqa: B018
        except ValueError:
            raise ForewarnError(
                f"The source's host or port is not valid. Put any password in {PASSWORD_VARIABLE}."
            ) from None
        public = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        password = unquote(parts.password) if parts.password else os.environ.get(PASSWORD_VARIABLE)
        return cls(url, public, unquote(parts.username) if parts.username else None, password)

    def down(self, cause: object) -> SourceDownError:
        """A library's complaint as one line that is safe to show."""
        text = str(cause).replace(self.url, self.public)
        if self.password:
            text = text.replace(self.password, "***")
        return SourceDownError(text.strip().partition("\n")[0] or type(cause).__name__)
