"""The fleet page: which machine first, why, and by when. Live, or as one file to forward."""
