"""The ingested table: its labels, its quality and its split."""
