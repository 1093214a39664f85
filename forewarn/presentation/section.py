"""A section of the report: its conclusion, figures and tables."""

import base64
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_MOST_ROWS = 25
_MOST_COLUMNS = 13
_LONGEST_CELL = 300  # characters


@dataclass(frozen=True)
class Card:
    """A headline figure."""

    value: str
    label: str
    detail: str = ""


@dataclass
class Section:
    """One question. Its conclusion, next steps and cautions go on the first screen.

    So do the cards of the section that leads. The blocks follow, in the order of the calls.
    """

    title: str
    conclusion: str = ""
    cards: list[Card] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # how far to trust it
    next_steps: list[str] = field(default_factory=list)  # what the results ask the reader to do
    blocks: list[dict[str, Any]] = field(default_factory=list)
    leads: bool = False  # the user asked this question, by giving labels or a limit
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def heading(self, text: str) -> None:
        """Start a part, which the contents list names."""
        anchor = _anchor(f"{self.title} {text}")
        self.blocks.append({"kind": "heading", "text": text, "anchor": anchor})

    def say(self, *sentences: str) -> None:
        """Add a paragraph of the sentences that are not empty."""
        self.blocks.append({"kind": "text", "text": " ".join(filter(None, sentences))})

    def figure(self, path: Path, description: str) -> None:
        """Add a PNG. Nothing, if the results gave no such figure."""
        if path.exists():
            source = base64.b64encode(path.read_bytes()).decode()
            self.blocks.append({"kind": "figure", "png": source, "text": description})

    def table(
        self,
        name: str,
        caption: str,
        table: pd.DataFrame,
        most: int = _MOST_ROWS,
        folded: bool = True,
    ) -> None:
        """Add a table, shown in part if it is large, and saved whole as tables/NAME.csv.

        Leave it `folded` unless it is the answer itself.
        """
        if table.empty:
            return
        self.tables[name], shown = table, table.iloc[:most, :_MOST_COLUMNS]
        source = [f"tables/{name}.csv"]
        if len(shown) < len(table):
            source.append(f"{len(shown)} of {len(table):,} rows")
        if shown.shape[1] < table.shape[1]:
            source.append(f"{shown.shape[1]} of {table.shape[1]} columns")
        columns = [column for _, column in shown.items()]
        self.blocks.append(
            {
                "kind": "table",
                "text": caption,
                "source": ", ".join(source),
                "folded": folded,
                "header": list(shown.columns),
                "numeric": [column.dtype.kind in "iuf" for column in columns],
                "rows": list(zip(*map(_shown, columns), strict=True)),
            }
        )

    @property
    def anchor(self) -> str:
        """Its id in the page."""
        return _anchor(self.title)


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())


def _shown(column: pd.Series) -> list[str]:
    if column.dtype.kind == "b":
        return ["yes" if value else "no" for value in column]
    if column.dtype.kind not in "iuf":
        return ["" if pd.isna(value) else str(value)[:_LONGEST_CELL] for value in column]
    values = column.to_numpy(float)
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if column.dtype.kind == "f" and len(sizes) and sizes.max() <= 1:  # shares
        digits = 4 if np.median(sizes) < 0.01 else 3
    elif (sizes % 1 == 0).all():
        digits = 0
    else:
        digits = int(np.clip(3 - np.ceil(np.log10(np.median(sizes))), 1, 4))
    return ["" if np.isnan(value) else f"{value:,.{digits}f}" for value in values]


def plural(count: float, noun: str) -> str:
    """As in "1 machine" and "1,200 machines"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
