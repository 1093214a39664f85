"""python -m benchmarks [NAME ...]: each of the named benchmarks, or all of them.

`scoreboard` takes the names of analyses instead: python -m benchmarks scoreboard health
"""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scoreboard import ANALYSES

NAMES = [
    "scoreboard",
    "source", "detection", "speed", "health", "dtw", "warning", "serving", "review", "scale",
    "timing", "notifications", "load", "released", "cluster",
]  # fmt: skip

chosen, options = sys.argv[1:] or NAMES, {}
if sys.argv[1:2] == ["scoreboard"]:
    chosen, options = ["scoreboard"], {"analyses": sys.argv[2:]}
    if unknown := set(sys.argv[2:]) - set(ANALYSES):
        sys.exit(f"The scoreboard has no {unknown.pop()}. Choose from: {' '.join(ANALYSES)}")
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {' '.join(NAMES)}")
for name in chosen:
    module = import_module(f"benchmarks.{name}")
    print(f"\n# {name}: {module.__doc__.splitlines()[0]}", flush=True)
    with TemporaryDirectory() as scratch:
        module.main(Path(scratch), **options)
