"""The HTTP side of `forewarn serve`."""
