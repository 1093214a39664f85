"""The deployed model as a versioned file."""
