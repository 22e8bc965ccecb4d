"""Similarity-based multimodal regression."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from modalink.analysis.prepared import Analysis
from modalink.analysis.result import SimmrResult
from modalink.api.frames import as_frame, subject_ids
from modalink.api.sources import as_sources
from modalink.cohort.covariates import Covariates
from modalink.cohort.question import Question
from modalink.inference.settings import Settings
from modalink.problems import Problems


def simmr(
    modalities: Mapping[str, Any],
    subjects: pd.DataFrame,
    *,
    term: str | Sequence[str],
    adjust: str | Sequence[str] = (),
    strata: str | None = None,
    family: str | None = None,
    categorical: Sequence[str] = (),
    continuous: Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    inference: str = "robust",
    pcs: float | Sequence[float] | None = None,
    pc_statistic: str = "pillai",
    scaling: str = "max",
    correction: str = "cailliez",
    parametric: bool | None = None,
    small_p: bool = False,
    permutations: int = 9999,
    seed: int = 0,
) -> SimmrResult:
    """Test whether `term` is associated with all the modalities jointly, given `adjust`.

    Each modality is a square DataFrame of distances, or `Features`. They are joined to
    `subjects` by their index, which holds the IDs. The other arguments are those of the study
    file. Bad input raises `InputError`, with every problem found.

    Each modality's kernel G = -½ J d² J is scaled and summed; the test asks how much of the sum
    the term explains, against shuffles of the subjects (Chen et al., Biostatistics,
    doi 10.1093/biostatistics/kxad033).

    >>> import modalink as ml
    >>> subjects = pd.DataFrame({"group": list("aaaabbbb")})
    >>> size = ml.Features(pd.DataFrame({"size": [1, 2, 3, 4, 11, 12, 13, 14]}))
    >>> table = ml.simmr({"size": size}, subjects, term="group").table
    >>> table.loc[0, ["method", "p_method"]].tolist(), round(float(table.p[0] * 70))
    (['omnibus', 'enumeration'], 2)
    """
    problems = Problems()
    subjects = as_frame(subjects)
    covariates = Covariates(subjects, categorical, continuous)
    with problems.collect("subjects"):
        subject_ids(subjects.index)
    with problems.collect():
        settings = Settings(
            inference=inference,
            pcs=None if pcs is None else (pcs,) if isinstance(pcs, Real) else tuple(pcs),  # type: ignore[arg-type]
            pc_statistic=pc_statistic,
            scaling=scaling,
            correction=correction,
            parametric=parametric,
            small_p=small_p,
            permutations=permutations,
            seed=seed,
        )
    with problems.collect():
        question = Question.parse(
            covariates, term=term, adjust=adjust, strata=strata, family=family
        )
    with problems.collect():
        sources, features = as_sources(modalities, weights or {}, subjects.index)
    problems.raise_any()
    analysis = Analysis.prepare(sources, covariates, question, settings)
    return SimmrResult(analysis, analysis.outcomes(), features)
