"""Which subjects may change places under the null hypothesis."""

from dataclasses import dataclass

import numpy as np

from modalink.arrays import Floats, Integers


@dataclass(frozen=True)
class Exchange:
    """Whole families of one class change places, and members change places within a family.

    A class holds the families of one size in one stratum. Unrelated subjects are families of one.
    """

    family: Integers  # of each subject; families are numbered class by class
    family_class: Integers  # of each family

    @classmethod
    def of(
        cls, n: int, *, strata: Integers | None = None, family: Integers | None = None
    ) -> "Exchange":
        """From a code for each subject. A family must lie within one stratum."""
        if strata is None and family is None:
            return cls(np.arange(n), np.zeros(n, dtype=np.intp))
        member_of = np.arange(n) if family is None else _by_first_appearance(family)
        _, first, sizes = np.unique(member_of, return_index=True, return_counts=True)
        stratum = 0 if strata is None else _by_first_appearance(strata)[first]
        classes = np.unique(stratum * (n + 1) + sizes, return_inverse=True)[1]
        ranked = np.argsort(classes, kind="stable")
        return cls(np.argsort(ranked)[member_of], classes[ranked])

    @property
    def n(self) -> int:
        return len(self.family)

    @property
    def has_families(self) -> bool:
        return len(self.family_class) < self.n

    @property
    def is_free(self) -> bool:
        return not self.has_families and self.family_class[-1] == 0

    @property
    def layout(self) -> Integers:
        """The subjects, family by family."""
        return np.argsort(self.family, kind="stable")

    def family_sums(self, values: Floats, axis: int = 0) -> Floats:
        """`values`, summed along their `axis` of subjects within each family, in any order."""
        if not self.has_families:
            return values
        sizes = np.bincount(self.family)
        return np.add.reduceat(values.take(self.layout, axis), np.cumsum(sizes) - sizes, axis)

    def related_pairs(self) -> tuple[Integers, Integers]:
        """All (i, j) in one family, i = j included, sorted by i."""
        sizes = np.bincount(self.family)
        partners = sizes[self.family]
        rows = np.repeat(np.arange(self.n), partners)
        within = np.arange(len(rows)) - (np.cumsum(partners) - partners)[rows]
        return rows, self.layout[(np.cumsum(sizes) - sizes)[self.family[rows]] + within]


def _by_first_appearance(codes: Integers) -> Integers:
    """Renumber groups, so that results do not depend on how they are labelled."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
