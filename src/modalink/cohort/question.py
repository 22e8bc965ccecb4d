"""What one test asks, and which subjects can answer it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modalink.arrays import Integers
from modalink.cohort.coding import missing_values
from modalink.cohort.covariates import Covariates
from modalink.cohort.ids import Exclusion
from modalink.cohort.terms import Factor, Term, margins, parse_terms, term_name
from modalink.problems import Problems


@dataclass(frozen=True)
class Question:
    """Are the `tested` terms associated with the modalities, given the `nuisance` terms?"""

    tested: tuple[Term, ...]
    nuisance: tuple[Term, ...] = ()
    strata: str | None = None
    family: str | None = None

    @classmethod
    def parse(
        cls,
        covariates: Covariates,
        *,
        term: str | Sequence[str],
        adjust: str | Sequence[str] = (),
        strata: str | None = None,
        family: str | None = None,
    ) -> "Question":
        problems = Problems()
        parsed: dict[str, list[Term]] = {"term": [], "adjust": []}
        for key, texts in [("term", term), ("adjust", adjust)]:
            for text in [texts] if isinstance(texts, str) else texts or ():
                with problems.collect(key):
                    terms = parse_terms(str(text), covariates.header)
                    for factor in {factor for each in terms for factor in each}:
                        missing_values(factor, covariates)
                    parsed[key] += terms
        for key, name in [("strata", strata), ("family", family)]:
            if name is not None:
                with problems.collect(key):
                    covariates.column(name)
        with problems.collect():
            covariates.declared  # noqa: B018
        if not term:
            problems.add("term: name at least one term to test.")
        tested, nuisance = parsed["term"], parsed["adjust"]
        for both in dict.fromkeys(each for each in tested if each in nuisance):
            problems.add(f"'{term_name(both)}' is both tested and adjusted for. Remove one.")
        problems.raise_any()
        # Without its margins, a product would pick up their effects.
        nuisance += [each for each in margins(tested + nuisance) if each not in tested]
        return cls(tuple(dict.fromkeys(tested)), tuple(dict.fromkeys(nuisance)), strata, family)

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(f for term in self.tested + self.nuisance for f in term))

    @property
    def name(self) -> str:
        return " + ".join(map(term_name, self.tested))

    def complete(
        self, covariates: Covariates, rows: Integers, scope: str
    ) -> tuple[Integers, list[Exclusion]]:
        """Those of `rows` with every value that the model needs, sorted by ID; and the others."""
        blocks = [Factor(name) for name in (self.strata, self.family) if name]
        gaps = {f.text: missing_values(f, covariates) for f in self.factors + blocks}
        incomplete = np.logical_or.reduce(list(gaps.values()))
        ranked = np.array(sorted(rows.tolist(), key=covariates.ids.__getitem__), dtype=np.intp)
        exclusions = []
        for row in ranked[incomplete[ranked]]:
            lacking = ", ".join(name for name, missing in gaps.items() if missing[row])
            exclusions.append(Exclusion(covariates.ids[row], scope, f"no value for {lacking}"))
        return ranked[~incomplete[ranked]], exclusions
