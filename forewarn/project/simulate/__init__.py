"""Seeded simulators behind the offline examples."""
