"""What a frozen model is, and the one scorer that runs any of them."""
