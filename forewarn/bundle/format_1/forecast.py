"""The early-warning part of a format-1 bundle."""

from forewarn.core.archive import Tree


def migrate(forecaster: Tree, bundle: Tree) -> Tree:
    """The alarm policy was the bundle's."""
    return forecaster | {"policy": bundle["policy"]}
