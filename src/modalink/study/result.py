"""The result of one test, as tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from modalink.arrays import Floats
from modalink.inference.pvalues import Outcome
from modalink.study.design import Design
from modalink.study.ids import Exclusion


@dataclass(frozen=True)
class SimmrResult:
    """What `simmr` found; start with `table`."""

    outcomes: tuple[Outcome, ...]
    inference: str
    subjects: tuple[str, ...]  # those analysed, sorted
    constants: Mapping[str, float]  # added to each modality's distances by the correction
    excluded: tuple[Exclusion, ...]
    design: Design = field(repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each method, with the columns of tests.csv but `test`."""

        def column(name: str) -> np.ndarray:
            return np.array([getattr(outcome, name) for outcome in self.outcomes])

        rows = len(self.outcomes)
        return pd.DataFrame(
            {
                **{name: column(name) for name in ("method", "modality")},
                "n": np.full(rows, len(self.subjects)),
                **{name: column(name) for name in ("statistic", "r2", "p", "p_fwer")},
                "p_across_tests": column("p"),
                "inference": np.full(rows, self.inference),
                **{name: column(name) for name in ("permutations", "p_method")},
            },
            copy=False,
        )

    @property
    def exclusions(self) -> pd.DataFrame:
        """Who was left out, and why."""
        return pd.DataFrame(self.excluded, columns=Exclusion._fields)

    @property
    def coding(self) -> pd.DataFrame:
        """How each term entered the model."""
        return pd.DataFrame(self.design.coding())

    def null(self, method: str = "SiMMR-D", modality: str = "all") -> Floats:
        """The statistic under each order, the observed one first, to about float32 precision."""
        for outcome in self.outcomes:
            if (outcome.method, outcome.modality) == (
                method,
                modality,
            ) and outcome.null is not None:
                return outcome.null
        raise KeyError(f"there is no permutation distribution of {method} for '{modality}'")

    def __repr__(self) -> str:
        left_out = len({exclusion.subject for exclusion in self.excluded})
        return f"{self.table.to_string(index=False)}\n{left_out} left out; see .exclusions"
