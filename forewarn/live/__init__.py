"""`forewarn watch`: following a feed, surviving its faults and restarts, and showing it."""
