"""Writing outputs: whole or not at all, the same bytes each time, and users' text kept as text."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run: a leading =, +, - or @, unless the cell is a plain number.
_FORMULA = re.compile(r"\s*[=+\-@](?![\d.,]*$)|[\t\r]")


@contextmanager
def atomic(path: Path | str) -> Iterator[Path]:
    """A path to write to, which replaces `path` only if the block ends well."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path | str, text: str) -> None:
    """Atomically, as UTF-8."""
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_metrics(path: Path | str, metrics: Mapping[str, Any]) -> None:
    """Rounded, and without undefined figures: DVC shows a NaN as changed in every diff."""
    kept = {
        name: round(float(value), 4) if isinstance(value, float) else value
        for name, value in metrics.items()
        if not isinstance(value, float) or math.isfinite(value)
    }
    write_text(path, json.dumps(kept, indent=2, default=int) + "\n")


def inert(cell: Any) -> Any:
    """A cell that a spreadsheet shows as it is."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(path: Path | str, table: "pd.DataFrame", digits: int = 12) -> None:
    """Atomically, and so that a spreadsheet takes no text for a formula."""
    text = table.select_dtypes(exclude=["number", "bool"]).astype(object).map(inert)
    safe = table.copy()
    safe[text.columns] = text
    csv = safe.rename(columns=inert).to_csv(
        index=False, float_format=f"%.{digits}g", lineterminator="\n"
    )
    write_text(path, csv)
