"""Files, databases and live feeds, as typed readings."""
