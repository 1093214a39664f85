"""The bundle at work: scoring files and DataFrames, and drift."""
