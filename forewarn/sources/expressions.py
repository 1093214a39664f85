"""Arithmetic and conditions over columns.

Python's parser builds the tree and nothing compiles it: only the operators listed here exist, so
params and bundles cannot run code. Names with spaces or brackets go in backticks.
"""

import ast
import re
from collections.abc import Callable
from functools import cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Words
from forewarn.sources.names import fold

SIGNIFICANT_DIGITS = 12
_LONGEST = 1_000
_FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs, "sqrt": np.sqrt, "log": np.log, "log10": np.log10, "exp": np.exp,
    "sin": np.sin, "cos": np.cos, "min": np.minimum, "max": np.maximum,
}  # fmt: skip
_ARITHMETIC: dict[type, np.ufunc] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
_COMPARISONS: dict[type, np.ufunc] = {
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.Eq: np.equal, ast.NotEq: np.not_equal,
}  # fmt: skip

Numbers = Callable[[str], Array]
Text = Callable[[str], Words]
_Step = Callable[[Numbers, Any], Any]


def rounded(values: Array, significant: int = SIGNIFICANT_DIGITS) -> Array:
    """By default to 12 significant digits, so that 308.7 - 300.1 equals 308.6 - 300.0."""
    with np.errstate(all="ignore"):
        digits = significant - 1 - np.floor(np.log10(np.abs(values)))
        scale = 10.0 ** np.clip(digits, -22, 22)  # larger powers of ten are not exact
        return np.where(np.abs(values) < 1e30, np.rint(values * scale) / scale, np.nan)


def quoted(name: str) -> str:
    """A column's name as an expression must write it."""
    return f"`{name}`"


class Expression:
    """Gives floats. A condition gives 1 or 0, and NaN where a reading that it needs is missing."""

    def __init__(self, text: str, key: str) -> None:
        self.numbers: list[str] = []  # columns used as numbers
        self.words: list[str] = []  # columns compared with text
        self._quoted: list[str] = []
        try:
            if len(text) > _LONGEST:
                raise SyntaxError(f"it is longer than {_LONGEST} characters")
            source = re.sub(r"`([^`]+)`", self._placeholder, " ".join(text.splitlines()))
            self._run = self._step(ast.parse(source.strip(), mode="eval").body)
        except (SyntaxError, ValueError, OverflowError, RecursionError) as error:
            raise ForewarnError(
                f"{key}: cannot read '{text[:80]}' ({getattr(error, 'msg', error)}). "
                "Use + - * / **, "
                f"comparisons, and, or, pi and {', '.join(_FUNCTIONS)}; "
                "put names with spaces in `backticks`."
            ) from error
        if not self.numbers and not self.words:
            raise ForewarnError(
                f"{key}: '{text}' names no column. Put column names in `backticks`."
            )

    def __call__(self, numbers: Numbers, text: Text | None = None) -> Array:
        with np.errstate(all="ignore"):
            return rounded(self._run(numbers, text))

    def _placeholder(self, match: re.Match[str]) -> str:
        self._quoted.append(match[1])
        return f" _quoted{len(self._quoted) - 1} "

    def _column(self, node: ast.Name) -> str:
        number = node.id.removeprefix("_quoted")
        return (
            self._quoted[int(number)]
            if number.isdigit() and int(number) < len(self._quoted)
            else node.id
        )

    def _step(self, node: ast.expr) -> _Step:
        match node:
            case ast.Constant(value=int() | float() as value):
                number = float(value)
                return lambda *_: number
            case ast.Name(id="pi"):
                return lambda *_: np.pi
            case ast.Name():
                self.numbers.append(name := self._column(node))
                return lambda numbers, _: numbers(name)
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return self._applied(_ARITHMETIC[type(operator)], [left, right])
            case ast.UnaryOp(ast.Not(), operand):
                return self._applied(lambda truth: 1 - truth, [operand])
            case ast.UnaryOp(sign, operand) if type(sign) in _ARITHMETIC:
                return self._applied(_ARITHMETIC[type(sign)], [operand])
            case ast.BoolOp(joint, operands):
                join = np.minimum if isinstance(joint, ast.And) else np.maximum
                return self._applied(lambda *truths: reduce(join, truths), operands)
            case ast.Call(ast.Name(function), arguments, []) if (
                function in _FUNCTIONS and len(arguments) == _FUNCTIONS[function].nin
            ):
                return self._applied(_FUNCTIONS[function], arguments)
            case ast.Compare(
                ast.Name() as column, [ast.Eq() | ast.NotEq() as test], [ast.Constant(str(word))]
            ):
                return self._word_test(self._column(column), word, isinstance(test, ast.Eq))
            case ast.Compare(left, tests, others) if all(type(t) in _COMPARISONS for t in tests):
                return self._applied(lambda *sides: _compared(tests, sides), [left, *others])
        raise SyntaxError("only arithmetic is allowed")

    def _applied(self, function: Callable[..., Any], operands: list[ast.expr]) -> _Step:
        steps = [self._step(operand) for operand in operands]
        return lambda *columns: function(*(step(*columns) for step in steps))

    def _word_test(self, name: str, word: str, equal: bool) -> _Step:
        self.words.append(name)

        def test(_: Numbers, text: Text) -> Array:
            column = text(name)
            return column.lookup([(fold(other) == fold(word)) == equal for other in column.names])

        return test


def _compared(tests: list[ast.cmpop], sides: tuple[Any, ...]) -> Array:
    pairs = zip(tests, pairwise(rounded(side) for side in sides), strict=True)
    truths = (np.where(np.isnan(a + b), np.nan, _COMPARISONS[type(t)](a, b)) for t, (a, b) in pairs)
    return reduce(np.minimum, truths)


expression = cache(Expression)
