"""One modality of a cohort, from which the kernel of any subsample can be cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modalink.arrays import Floats, Integers
from modalink.distance.correction import corrected
from modalink.distance.kernel import Kernel
from modalink.distance.metrics import EUCLIDEAN_METRICS, pairwise


@dataclass(frozen=True)
class Modality:
    """Features (subjects, f) if `factored`, else distances; `rows` are the subjects in use."""

    values: Floats
    rows: Integers
    factored: bool = False
    euclidean: bool = False
    constant: float = 0.0  # added to the distances to make them Euclidean

    @classmethod
    def from_features(cls, features: Floats, metric: str, ids: Sequence[str]) -> "Modality":
        """Keeps Euclidean features as they are if that is smaller than their distances."""
        n, width = features.shape
        euclidean = metric in EUCLIDEAN_METRICS
        if euclidean and width < n:
            return cls(features, np.arange(n), factored=True, euclidean=True)
        return cls(pairwise(features, metric, ids), np.arange(n), euclidean=euclidean)

    def select(self, positions: Integers) -> "Modality":
        return replace(self, rows=self.rows[positions])

    def corrected(self, correction: str) -> "Modality":
        """The same subjects, with distances that have a Euclidean embedding."""
        if self.euclidean or correction == "none":
            return self
        distances, constant = corrected(self.distances(np.arange(len(self.rows))), correction)
        return Modality(distances, np.arange(len(distances)), euclidean=True, constant=constant)

    def distances(self, positions: Integers) -> Floats:
        rows = self.rows[positions]
        if self.factored:
            return pairwise(self.values[rows], "euclidean", ())
        return self.values[np.ix_(rows, rows)]

    def kernel(self, samples: Integers | None = None) -> Kernel:
        """The kernel of each sample (sets, n) of the subjects; by default, of them all."""
        rows = self.rows[None] if samples is None else self.rows[samples]
        if self.factored:
            return Kernel.from_features(self.values[rows])
        return Kernel.from_distances(self.values, rows)
