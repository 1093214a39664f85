"""Machines and their lives: labels, checks, splits and partitions."""
