"""The frozen failure-risk model: all that scoring needs, and nothing that fits."""
