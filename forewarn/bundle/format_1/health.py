"""The health part of a format-1 bundle."""

from forewarn.core.archive import Tree


def migrate(monitor: Tree, bundle: Tree) -> Tree:
    """The alarm policy was the bundle's."""
    return monitor | {"policy": bundle["policy"]}
