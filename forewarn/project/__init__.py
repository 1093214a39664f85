"""Creating and upgrading projects."""
