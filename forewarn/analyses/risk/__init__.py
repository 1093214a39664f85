"""Which machines are about to fail, and where to set the alarm."""
