"""The early-warning part of a format-1 bundle."""

from forewarn.core.archive import Tree


def migrate(old: Tree, bundle: Tree) -> Tree:
    """It knew no chance of crossing, and its alarm policy was the bundle's."""
    states = dict(old["states"])
    triggers = {"forecast": True, "states": states.pop("dangerous"), "notice": old["notice"]}
    forecaster = {key: old[key] for key in ("name", "signal", "grid", "predictor", "interval")}
    forecaster |= {"training_range": old["familiar"], "least_spread": old["calm"], "states": states}
    return {
        "forecaster": forecaster,
        "crossing": None,
        "triggers": triggers,
        "policy": bundle["policy"],
    }
