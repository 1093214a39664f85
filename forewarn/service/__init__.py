"""The bundle at work: files, DataFrames and live feeds."""
