"""How long each machine has left, and when to service it."""
