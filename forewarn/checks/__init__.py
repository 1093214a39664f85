"""Checks on the ingested readings, and what they look like."""
