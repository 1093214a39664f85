"""The errors that users see, and how they leave the program."""

import atexit
import gc
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from forewarn.core.progress import log_to_console


class ForewarnError(Exception):
    """A problem that the user can mend. The message gives the cause, then the remedy."""


class UnsupportedError(ForewarnError):
    """The data cannot answer this question. A stage that meets it is skipped, not failed."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """' Did you mean ...?' for the nearest choice, or nothing when none is near."""
    nearest = get_close_matches(word, list(choices), n=1, cutoff=0.5)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


@contextmanager
def friendly_exit() -> Iterator[None]:
    """Around a command or stage: log to the console, and end user errors with one line."""
    log_to_console()
    # Python's last search for cycles, through all of pandas and scikit-learn, takes a fifth of a
    # short stage's time. The memory is about to be freed anyway.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As standard error does already: a cp1252 or ASCII console shows an escape, and lives on.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except ForewarnError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        sys.stdout = None  # the reader has gone; a last flush would only fail again
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}")
    except KeyboardInterrupt:
        sys.exit(130)
