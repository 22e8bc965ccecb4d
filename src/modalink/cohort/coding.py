"""Turning terms into the columns of a design matrix."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from modalink.arrays import Floats, Integers, Mask
from modalink.cohort.conditions import UNKNOWN, evaluate
from modalink.cohort.covariates import Covariates, Variable
from modalink.cohort.terms import Factor, Term
from modalink.problems import InputError, listing


def missing_values(factor: Factor, covariates: Covariates) -> Mask:
    """Which subjects have no value for `factor`."""
    if factor.is_condition:
        return evaluate(factor.text, covariates) == UNKNOWN
    return covariates.column(factor.text).missing


def factor_variable(factor: Factor, covariates: Covariates, rows: Integers) -> Variable:
    if factor.is_condition:
        present, codes = np.unique(evaluate(factor.text, covariates)[rows], return_inverse=True)
        return Variable(str(factor), codes, tuple("true" if held else "false" for held in present))
    if not factor.spline_df:
        return covariates.variable(factor.text, rows)
    variable = covariates.numeric(factor.text, rows)
    if len(np.unique(variable.values)) <= factor.spline_df:
        raise InputError(f"'{factor.text}' has too few distinct values for {factor}.")
    return variable


def term_columns(term: Term, variables: Mapping[Factor, Variable]) -> Floats:
    """Columns (n, c). Factors are centred or sum-coded first, so that the main effects beside a
    product are effects at the mean, whatever the labels or the origin."""
    blocks = [_factor_columns(factor, variables[factor]) for factor in term]
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), blocks)


def describe_coding(term: Term, variables: Mapping[Factor, Variable]) -> str:
    if len(term) > 1:
        return "product of centred or sum-coded factors"
    variable = variables[term[0]]
    if variable.levels:
        counts = zip(variable.levels, variable.counts, strict=True)
        return "categorical: " + listing((f"{level} ({count})" for level, count in counts), 12)
    kind = "cubic spline" if term[0].spline_df else "continuous"
    return f"{kind}, from {variable.values.min():g} to {variable.values.max():g}"


def _factor_columns(factor: Factor, variable: Variable) -> Floats:
    if variable.levels:
        contrasts = np.eye(len(variable.levels))
        contrasts[0] = -1
        return contrasts[variable.values.astype(np.intp), 1:]
    columns = variable.values.astype(np.float64)[:, None]
    if factor.spline_df:
        from formulaic.transforms import basis_spline  # slow to import

        pieces = basis_spline(columns[:, 0], df=factor.spline_df, _state={})
        columns = np.column_stack(list(pieces.values()))
    columns = columns - columns[0]
    return columns - columns.mean(axis=0)
