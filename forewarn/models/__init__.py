"""Candidate models, their comparison, and the predictors that they freeze into."""
