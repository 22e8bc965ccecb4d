"""Conditions such as `age >= 8 and site != "NYU"`. The text is parsed, and never run."""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from modalink.arrays import Floats
from modalink.cohort.covariates import Column, Covariates
from modalink.problems import InputError, suggestion
from modalink.readers.labels import as_text, folded

_LONGEST = 2000
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# Truth values are 0, 1 and this, so that `and` is the minimum and `or` the maximum.
UNKNOWN = 0.5


def evaluate(text: str, covariates: Covariates) -> Floats:
    """For each subject 1 if the condition holds, 0 if not, UNKNOWN if a missing value decides."""
    quoted: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        quoted[key := f"__quoted{len(quoted)}"] = match[1]
        return key

    source = re.sub(r"""`([^`]*)`|"[^"]*"|'[^']*'""", stand_in, text).strip()
    try:
        if len(text) > _LONGEST:
            raise SyntaxError
        return _Condition(covariates, quoted).truth(ast.parse(source, mode="eval").body)
    except (SyntaxError, RecursionError):
        raise InputError(
            f"'{text[:80]}' is not a condition. Compare columns with numbers or quoted text by "
            "==, !=, <, <=, >, >= or `in [...]`, and join comparisons by and, or, not. Put "
            "unusual column names in back-quotes."
        ) from None


class _Condition:
    def __init__(self, covariates: Covariates, quoted: dict[str, str]) -> None:
        self.covariates, self.quoted = covariates, quoted

    def truth(self, node: ast.expr) -> Floats:
        match node:
            case ast.BoolOp(op, values):
                join = np.minimum if isinstance(op, ast.And) else np.maximum
                return reduce(join, map(self.truth, values))
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - self.truth(operand)
            case ast.Compare(
                left, [ast.In() | ast.NotIn() as op], [ast.List(items) | ast.Tuple(items)]
            ) if items:
                among = reduce(np.maximum, (self._compare(left, ast.Eq(), item) for item in items))
                return among if isinstance(op, ast.In) else 1 - among
            case ast.Compare(left, ops, rights):
                return reduce(np.minimum, map(self._compare, [left, *rights], ops, rights))
        raise SyntaxError

    def _operand(self, node: ast.expr) -> Column | str | float:
        match node:
            case ast.Constant(bool() | str() as value):
                return as_text(value)
            case ast.Constant(int() | float() as value):
                return float(value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return -float(value)
            case ast.Name(name):
                return self.covariates.column(self.quoted.get(name, name))
            case ast.Attribute():  # R-style names, such as visit.time
                if re.fullmatch(r"[\w.]+", name := ast.unparse(node)):
                    return self.covariates.column(name)
        raise SyntaxError

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Floats:
        sides = [self._operand(left), self._operand(right)]
        columns = [side for side in sides if isinstance(side, Column)]
        if type(op) not in _COMPARISONS or not columns:
            raise SyntaxError
        missing = np.logical_or.reduce([column.missing for column in columns])
        ordered = not isinstance(op, ast.Eq | ast.NotEq)
        if any(isinstance(side, str) for side in sides) or any(c.is_text.any() for c in columns):
            if ordered:
                raise _unordered(columns[0] if columns[0].is_text.any() else columns[-1])
            values: list[Any] = [_as_labels(side, columns[0]) for side in sides]
        else:
            values = [side.numbers if isinstance(side, Column) else side for side in sides]
        return np.where(missing, UNKNOWN, _COMPARISONS[type(op)](*values))


def _as_labels(side: Column | str | float, column: Column) -> Any:
    if isinstance(side, Column):
        return np.array([folded(text) for text in side.texts(np.arange(len(side.missing)))])
    label, known = as_text(side), sorted(set(column.texts(np.flatnonzero(~column.missing))))
    # A misspelt label would silently keep, or drop, the wrong people.
    if folded(label) not in map(folded, known):
        raise InputError(f"'{column.name}' is never '{label}'. {suggestion(label, known)}")
    return folded(label)


def _unordered(column: Column) -> InputError:
    texts = column.texts(np.flatnonzero(column.is_text))
    cause = f"'{column.name}' holds '{texts[0]}'" if texts else "one side is quoted text"
    return InputError(
        f"< and > need numbers, but {cause}. Correct it, or list it under `missing_codes`."
    )
