"""The health part of a format-1 bundle, which is always a PCA monitor."""

from forewarn.core.archive import Tree


def migrate(monitor: Tree, bundle: Tree) -> Tree:
    """The alarm policy was the bundle's, and each chart held several limits."""

    def chart(gauge: Tree) -> Tree:
        return gauge and {
            "view": gauge["view"],
            "model": gauge["normal"],
            "limit": gauge["limits"][monitor["method"]][-1],
            "needs_baseline": gauge["needs_baseline"],
        }

    detector = {
        "method": monitor["method"],
        "fleet": chart(monitor["absolute"]),
        "with_baseline": chart(monitor["relative"]),
        "of_machine": {machine: chart(gauge) for machine, gauge in monitor["own"].items()},
    }
    return {"sensors": monitor["sensors"], "policy": bundle["policy"], "detector": detector}
