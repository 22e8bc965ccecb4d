"""The model's basis under each of a block of subject orders."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modalink.arrays import Floats, Integers
from modalink.inference.model import Model, orthonormalise


@dataclass(frozen=True)
class Basis:
    """Orthonormal vectors (sets, columns, orders, n) for the data sets numbered in `sets`."""

    source: "Floats | Basis"  # the vectors, or a basis of more data sets to take them from
    sets: Integers

    @cached_property
    def vectors(self) -> Floats:
        if isinstance(self.source, Basis):
            return self.source.vectors[np.searchsorted(self.source.sets, self.sets)]
        return self.source

    @cached_property
    def single(self) -> Floats:
        if isinstance(self.source, Basis):
            return self.source.single[np.searchsorted(self.source.sets, self.sets)]
        return self.source.astype(np.float32)

    @cached_property
    def single_pairs(self) -> Floats:
        return column_pairs(self.single)

    def subset(self, sets: Integers) -> "Basis":
        return self if len(sets) == len(self.sets) else Basis(self, sets)


@dataclass(frozen=True)
class Shuffler:
    """Published inference shuffles the whole design; robust inference shuffles RX."""

    model: Model
    robust: bool

    @cached_property
    def design(self) -> Floats:
        """The rows (sets, columns, n) that are shuffled, the tested ones first."""
        if self.robust:
            return self.model.tested
        return np.concatenate([self.model.tested, self.model.nuisance], axis=1)

    @property
    def width(self) -> int:
        """The most vectors that a statistic needs for one order."""
        columns = self.design.shape[1]
        return columns * (columns + 1) // 2 if self.robust else columns

    def __call__(self, orders: Integers, sets: Integers) -> Basis:
        vectors = self.design[sets].take(orders, axis=2, mode="clip")
        if self.robust and self.model.nuisance.shape[1]:
            nuisance = self.model.nuisance[sets, None]
            vectors -= (vectors @ nuisance.mT) @ nuisance
            orthonormalise(vectors)
        return Basis(vectors, sets)


def column_pairs(vectors: Floats) -> Floats:
    """Products of the columns (axis 1) in pairs: first the c squares, then the other pairs."""
    sets, columns, *rest = vectors.shape
    pairs = np.empty((sets, columns * (columns + 1) // 2, *rest), dtype=vectors.dtype)
    start = 0
    for gap in range(columns):
        stop = start + columns - gap
        np.multiply(vectors[:, gap:], vectors[:, : columns - gap], out=pairs[:, start:stop])
        start = stop
    return pairs
