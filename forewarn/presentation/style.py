"""The one figure style, in Okabe and Ito's colours, which colour-blind readers can tell apart."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

from forewarn.core.files import atomic

BLUE, RED, GREEN, ORANGE, SKY, PINK = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#56B4E9",
    "#CC79A7",
)
GREY, INK = "#999999", "#222222"
CYCLE = [BLUE, ORANGE, GREEN, PINK, SKY, RED, INK, GREY]
MARKERS = "os^vDP*X<>"
WIDTH = 9.0  # inches
_PALETTE_SIZE = 128  # a third of the bytes of full colour

_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=CYCLE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # else each of the layout's passes measures the ticks to place the title
    "date.converter": "concise",
    "figure.dpi": 110,
    "font.size": 9,
    "grid.color": "#EEEEEE",
    "legend.frameon": False,
    "text.parse_math": False,  # a column's name is text, whatever $ signs it has
}


@contextmanager
def figure(
    path: Path, title: str, panels: int = 1, across: int = 3, height: float = 3.4, **layout: Any
) -> Iterator[list[Any]]:
    """The axes of a figure, which is saved when the block ends. `title` states the finding."""
    across = min(across, panels)
    down = -(-panels // across)
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph|constrained_layout|Attempting to set")
        canvas = FigureCanvasAgg(
            drawn := Figure((WIDTH, 0.5 + down * height), layout="constrained")
        )
        drawn.suptitle(textwrap.fill(title, 95), x=0.005, ha="left", size=11, weight="bold")
        axes = list(drawn.subplots(down, across, squeeze=False, **layout).flat)
        for unused in axes[panels:]:
            unused.remove()
        yield axes[:panels]
        canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
    image.quantize(_PALETTE_SIZE, Image.Quantize.MAXCOVERAGE).save(png := io.BytesIO(), "PNG")
    with atomic(path) as partial:
        partial.write_bytes(png.getvalue())


def short(name: object, most: int = 38) -> str:
    """A name of at most this many characters, cut in its middle."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def legend_below(axes: Any, columns: int = 6) -> None:
    """One legend for the figure, from this panel's labels."""
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def bars(
    axes: Any, names: Any, values: Any, label: str, errors: Any = None, colour: Any = BLUE
) -> None:
    """Lying bars, the first on top."""
    axes.barh(range(len(names)), values, xerr=errors, color=colour, ecolor=INK, height=0.7)
    axes.set_yticks(range(len(names)), [short(name, 48) for name in names])
    axes.set(xlabel=label, ylim=(len(names) - 0.4, -0.6))
    axes.grid(axis="y", visible=False)


def bars_height(count: int) -> float:
    """In inches, for a panel of so many lying bars."""
    return 0.7 + 0.24 * count
