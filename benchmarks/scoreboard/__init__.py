"""Every public set with default params, beside a plain method and the published best.

Each analysis has a module here whose `rows(scratch)` yields a `Row` for each figure.
"""

from importlib import import_module

import pandas as pd

from tests.project import MIRROR

ANALYSES = ["health", "risk", "remaining", "warning"]


def main(scratch, analyses=()):
    """Prints one Markdown table for each analysis."""
    if not MIRROR.is_dir():
        raise SystemExit("Set FOREWARN_DATA_MIRROR to a folder of the public data.")
    for name in analyses or ANALYSES:
        print(f"\n## {name}\n\n| Set | Data | Metric | forewarn | Plain | Published |")
        print("|---|---|---|---|---|---|")
        (folder := scratch / name).mkdir()
        for row in import_module(f"{__name__}.{name}").rows(folder):
            plain = _figure(row.plain) + (f" ({row.plain_method})" if row.plain_method else "")
            cells = [row.set, "real" if row.real else "simulated", row.metric]
            cells += [_figure(row.forewarn), plain, _figure(row.published)]
            print("|", " | ".join(cells), "|", flush=True)


def _figure(value):
    return "" if pd.isna(value) else value if isinstance(value, str) else f"{round(value, 3):g}"
