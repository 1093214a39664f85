"""The failure-risk part of a format-1 bundle."""

from forewarn.core.archive import Tree


def migrate(model: Tree, bundle: Tree) -> Tree:
    """Its own policy said when it was on, and the bundle's how often it was raised."""
    return model | {"policy": model["policy"] | {"hold_off": bundle["policy"]["hold_off"]}}
