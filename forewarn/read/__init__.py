"""From a user's file, however it was saved, to typed readings."""
