"""How `init` works out what a user's files hold."""
