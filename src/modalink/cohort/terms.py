"""Model terms such as `age`, `age * sex` and `bs(age, df=4)`. The text is parsed, never run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

from modalink.problems import InputError
from modalink.readers.labels import find_column, matching_columns

_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_PIECE = re.compile(
    rf"bs\(\s*(?P<spline>{_NAME})\s*(?:,\s*(?:df\s*=\s*)?(?P<df>\d{{1,2}})\s*)?\)"
    rf"|\((?P<condition>[^()]*[<>=][^()]*)\)|(?P<name>{_NAME})"
)
_MOST_PRODUCTS = 6


@dataclass(frozen=True, order=True)
class Factor:
    """A column, a cubic spline of a column, or a condition."""

    text: str
    spline_df: int = 0
    is_condition: bool = False

    def __str__(self) -> str:
        if self.is_condition:
            return f"({self.text})"
        return f"bs({self.text}, df={self.spline_df})" if self.spline_df else self.text


Term: TypeAlias = tuple[Factor, ...]  # a product of factors, in sorted order


def term_name(term: Term) -> str:
    return ":".join(map(str, term))


def parse_terms(text: str, header: Sequence[str]) -> list[Term]:
    """The terms that `text` stands for, with columns named as in `header`."""
    if matching_columns(text, header) or re.fullmatch(r"[\w .-]+", text):
        return [(_column(text, header),)]
    factors: list[Factor] = []

    def stand_in(match: re.Match[str]) -> str:
        if match["condition"]:
            factors.append(Factor(match["condition"].strip(), is_condition=True))
        elif match["name"]:
            factors.append(_column(match["name"], header))
        elif (df := int(match["df"] or 3)) < 3:
            raise InputError(f"'{text}' needs df of 3 or more.")
        else:
            factors.append(Factor(_column(match["spline"], header).text, df))
        return f" v{len(factors) - 1} "

    if re.search(r"[<>]|[=!]=", _PIECE.sub("", text)):
        return [(Factor(text.strip(), is_condition=True),)]
    skeleton = _PIECE.sub("v", text)
    refusal = InputError(
        f"'{text[:80]}' is not a term. Use column names (back-quoted if unusual), +, :, *, "
        "bs(column, df=4) and conditions in brackets."
    )
    if not re.fullmatch(r"[v\s+:*()]+", skeleton) or re.search(r"v\s*[v(]|\*\*", skeleton):
        raise refusal
    if skeleton.count("*") + skeleton.count(":") > _MOST_PRODUCTS:
        raise InputError(f"'{text[:80]}' has more than {_MOST_PRODUCTS} products.")

    from formulaic.errors import FormulaicError  # slow to import
    from formulaic.parser import DefaultFormulaParser

    try:  # the parser sees only operators and stand-ins
        parsed = DefaultFormulaParser(include_intercept=False).get_terms(_PIECE.sub(stand_in, text))
    except FormulaicError:
        raise refusal from None
    terms = ({factors[int(part.expr[1:])] for part in term.factors} for term in parsed.root)
    return list(dict.fromkeys(tuple(sorted(term)) for term in terms))


def margins(terms: Sequence[Term]) -> list[Term]:
    """The lower-order terms within the products among `terms`."""
    return [
        part for term in terms for size in range(1, len(term)) for part in combinations(term, size)
    ]


def _column(name: str, header: Sequence[str]) -> Factor:
    return Factor(header[find_column(name.strip().strip("`"), header)])
