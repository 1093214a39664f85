"""python -m benchmarks [NAME ...]: each of the named benchmarks, or all of them."""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

NAMES = [
    "source", "detection", "speed", "health", "dtw", "warning", "serving", "review", "scale",
    "timing",
]  # fmt: skip

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from: {' '.join(NAMES)}")
for name in sys.argv[1:] or NAMES:
    module = import_module(f"benchmarks.{name}")
    print(f"\n# {name}: {module.__doc__}", flush=True)
    with TemporaryDirectory() as scratch:
        module.main(Path(scratch))
