"""Figures, drawn from saved results in one style."""
