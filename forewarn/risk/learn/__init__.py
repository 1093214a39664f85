"""Fitting, comparing and tuning failure-risk models."""
