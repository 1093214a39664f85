"""Every model that can win a comparison, as data. Each maps feature rows to scores in [0, 1]."""

import operator
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from forewarn.core.arrays import Array
from forewarn.models.ensemble import Ensemble
from forewarn.models.feature import Feature

Test = Literal["<", "<=", ">", ">=", "=", "is not"]
_SLOPE = 1e-4  # keeps the map strictly rising where its knots are flat
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "is not": operator.ne,
}


@dataclass(frozen=True)
class Encoding:
    """Which features a model takes: numbers as they are, categories as one column a level."""

    columns: Array
    levels: Array  # -1 for a number
    fill: Array  # what stands in for a missing number

    def apply(self, features: Array, filled: bool = True) -> Array:
        """Rows × inputs, from rows × features."""
        inputs = features.take(self.columns, axis=1)
        for at in np.flatnonzero(self.levels >= 0):
            inputs[:, at] = inputs[:, at] == self.levels[at]
        if filled:
            np.copyto(inputs, self.fill, where=np.isnan(inputs))
        return inputs


@dataclass(frozen=True)
class Linear:
    """A logistic regression."""

    encoding: Encoding
    weights: Array
    bias: float
    bounds: Array | None = None  # each input is clipped to its lowest and highest
    kind: Literal["linear"] = "linear"

    def scores(self, features: Array) -> Array:
        """One for each row of features."""
        inputs = self.encoding.apply(features)
        inputs = inputs if self.bounds is None else inputs.clip(*self.bounds)
        # Not a matrix product, whose rounding depends on how many rows come at once.
        inputs *= self.weights
        return 1 / (1 + np.exp(-np.clip(inputs.sum(axis=1) + self.bias, -700, 700)))


@dataclass(frozen=True)
class Trees:
    """A tree, a forest or boosted trees."""

    encoding: Encoding
    ensemble: Ensemble
    kind: Literal["trees"] = "trees"

    def scores(self, features: Array) -> Array:
        """One for each row of features."""
        return self.ensemble.predict(self.encoding.apply(features))[:, 0].clip(0, 1)


@dataclass(frozen=True)
class Condition:
    """Never met by a missing reading. A category that is missing or unseen `is not` any level."""

    column: int
    test: Test
    value: float

    def holds(self, features: Array) -> Array:
        """Which rows of features meet it."""
        return _TESTS[self.test](features[:, self.column], self.value)

    def text(self, feature: Feature) -> str:
        """Such as `Torque > 60`."""
        # Every digit is printed, so that the printed rule is the rule.
        value = (
            feature.levels[int(self.value)]
            if feature.levels
            else np.format_float_positional(self.value, trim="-")
        )
        return f"{feature.name} {self.test} {value}"


@dataclass(frozen=True)
class Rule:
    """Conditions that must all hold, and the failure rate where they do."""

    conditions: tuple[Condition, ...]
    rate: float = 0.0
    rows: float = 0  # training rows that it, and no earlier rule, picks
    failures: float = 0

    def holds(self, features: Array) -> Array:
        """Which rows of features meet it."""
        held = np.ones(len(features), bool)
        for condition in self.conditions:
            held &= condition.holds(features)
        return held

    def text(self, features: list[Feature]) -> str:
        """Its conditions, joined by `and`."""
        return " and ".join(
            condition.text(features[condition.column]) for condition in self.conditions
        )


def first_rule(rules: list[Rule], features: Array) -> Array:
    """The first rule that each row meets, or -1."""
    met = np.full(len(features), -1)
    for number in reversed(range(len(rules))):
        met[rules[number].holds(features)] = number
    return met


def ruled_scores(rules: list[Rule], features: Array, otherwise: Array) -> Array:
    """The rate of the first rule that each row meets, or its score in `otherwise`."""
    met = first_rule(rules, features)
    return np.where(met < 0, otherwise, np.array([*(rule.rate for rule in rules), 0])[met])


@dataclass(frozen=True)
class RuleList:
    """Rules in order, and a smooth model for the rows that meet none."""

    rules: list[Rule]
    rest: Linear
    kind: Literal["rules"] = "rules"

    def scores(self, features: Array) -> Array:
        """One for each row of features."""
        return ruled_scores(self.rules, features, self.rest.scores(features))


Member = Annotated[Linear | Trees | RuleList, Field(discriminator="kind")]


@dataclass(frozen=True)
class Blend:
    """The mean of its members. A model that won alone is a blend of one."""

    members: list[Member]

    def scores(self, features: Array) -> Array:
        """One for each row of features."""
        return np.mean([member.scores(features) for member in self.members], axis=0)

    @property
    def rules(self) -> list[Rule]:
        """Those of its rule list, if it has one."""
        return next((member.rules for member in self.members if isinstance(member, RuleList)), [])


@dataclass(frozen=True)
class Calibration:
    """A strictly rising map from scores to probabilities, so that no ranking is lost."""

    scores: Array = field(default_factory=lambda: np.array([0.0, 1.0]))
    rates: Array = field(default_factory=lambda: np.array([0.0, 1.0]))

    def __call__(self, scores: Array) -> Array:
        return (1 - _SLOPE) * np.interp(scores, self.scores, self.rates) + _SLOPE * scores
