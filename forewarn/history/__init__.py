"""Each machine's past: lives, baselines and windows that only look back."""
