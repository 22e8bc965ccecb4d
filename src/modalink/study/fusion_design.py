"""The covariates of a study's fusion."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from modalink.arrays import Integers
from modalink.cohort.coding import factor_variable, missing_values
from modalink.cohort.covariates import Covariates
from modalink.cohort.question import Question
from modalink.features.columns import matching
from modalink.features.featureset import FeatureSet
from modalink.fusion.fit import require_supported
from modalink.problems import InputError, Problems
from modalink.readers.labels import name_key


def phenotype_terms(fusion: Mapping[str, Any], covariates: Covariates) -> list[str]:
    """With each pattern, such as measure_*, replaced by the columns that it matches."""
    keys, terms = [name_key(name) for name in covariates.header], []
    for text in fusion["phenotypes"]:
        is_pattern = text.startswith("*") or text.endswith("*")
        found = [covariates.header[at] for at in matching(text, keys)] if is_pattern else [text]
        if not found:
            raise InputError(f"phenotypes: no column matches '{text}'.")
        terms += found
    return list(dict.fromkeys(terms))


def fit_columns(fusion: Mapping[str, Any], covariates: Covariates) -> dict[str, Any]:
    """The confounds and the families as plain lists, typed as they are on the whole cohort."""
    confounds = plain_columns(fusion["confounds"], covariates)
    factors = [
        name
        for name in confounds
        if covariates.variable(name, np.flatnonzero(~covariates.column(name).missing)).levels
    ]
    family = None
    if "family" in fusion:
        column = covariates.column(fusion["family"])
        labels = column.texts(np.arange(len(covariates.ids)))
        family = ["" if gap else label for label, gap in zip(labels, column.missing, strict=True)]
    return {"ids": covariates.ids, "confounds": confounds, "categorical": factors, "family": family}


def plain_columns(names: Sequence[str], covariates: Covariates) -> dict[str, list[Any]]:
    """Numbers, or labels where a column holds text; None where a value is missing."""
    columns = {}
    for column in map(covariates.column, names):
        everyone = np.arange(len(covariates.ids))
        values = column.texts(everyone) if column.is_text.any() else column.numbers.tolist()
        columns[column.name] = [
            None if gap else v for v, gap in zip(values, column.missing, strict=True)
        ]
    return columns


def check_fusion(
    fusion: Mapping[str, Any],
    covariates: Covariates,
    rows: Integers,
    tables: Mapping[str, FeatureSet],
) -> int:
    """Refuse what the fit or the tests would; and count the subjects of the fit."""
    problems, df = Problems(), 1
    for name in [*fusion["confounds"], *filter(None, [fusion.get("family")])]:
        with problems.collect():
            rows = rows[~covariates.column(name).missing[rows]]
    for name in fusion["confounds"]:
        with problems.collect():
            df += max(len(covariates.variable(name, rows).levels) - 1, 1)
    for figure in fusion["figures"]:
        with problems.collect("figures"):
            covariates.column(figure["phenotype"])
    with problems.collect():
        if terms := phenotype_terms(fusion, covariates):
            adjust, strata = fusion["adjust"] + fusion["confounds"], fusion.get("strata")
            for factor in Question.parse(
                covariates, term=terms, adjust=adjust, strata=strata
            ).factors:
                with problems.collect():
                    if len(known := rows[~missing_values(factor, covariates)[rows]]):
                        factor_variable(factor, covariates, known)
    with problems.collect():
        require_supported(
            fusion["components"], len(fusion["modalities"]), len(rows), 4 * len(rows) // 5 - df
        )
    for name in set(fusion["modalities"]) & set(tables):
        if fusion["components"] > (width := tables[name].values.shape[1]):
            problems.add(
                f"{fusion['components']} components exceed the {width} features of {name}."
            )
    problems.raise_any()
    return len(rows)
