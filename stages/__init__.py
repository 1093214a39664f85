"""One thin module for each stage of dvc.yaml: read inputs, call the library, write outputs."""

import gc

# Searching for cycles while the libraries are imported finds none, and takes a sixth of that time.
gc.set_threshold(100_000)
