"""G = XX' of a modality's normalised features, which is all that a refit needs."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from scipy.linalg import blas

from modalink.arrays import Floats
from modalink.fusion.blocks import Blocks

_PANEL = 512


class Gram(Protocol):
    diagonal: Floats
    resolution: float  # eigenvalues below this share of the largest are rounding error

    def times(self, vectors: Floats) -> Floats:
        """G times (subjects, m)."""


def gram_of(features: Blocks, normalised: Iterable[Floats]) -> Gram:
    if features.is_narrow:
        return _Factored(np.hstack(list(normalised)))
    lower = np.zeros((features.n, features.n), features.dtype)
    for block in normalised:
        # NumPy's product lets other threads run, and panels keep its temporaries small.
        for start in range(0, features.n, _PANEL):
            rows = slice(start, start + _PANEL)
            lower[rows, :start] += block[rows] @ block[:start].T
            lower[rows, rows] += block[rows] @ block[rows].T
    return _Triangle(lower)


def gram_bytes(features: Blocks) -> int:
    """The memory that `gram_of` needs."""
    held = 2 * features.width if features.is_narrow else features.n
    return features.dtype.itemsize * features.n * (held + 3 * features.step)


class _Factored:
    def __init__(self, features: Floats) -> None:
        self.features = features
        self.diagonal = np.vecdot(features, features)
        self.resolution = 1e-11

    def times(self, vectors: Floats) -> Floats:
        return self.features @ (self.features.T @ vectors)


class _Triangle:
    def __init__(self, lower: Floats) -> None:
        self.upper = lower.T
        self.diagonal = lower.diagonal().astype(np.float64)
        self.resolution = 1e-6 if lower.dtype == np.float32 else 1e-11
        self.symv, self.symm = blas.get_blas_funcs(("symv", "symm"), (lower,))

    def times(self, vectors: Floats) -> Floats:
        if vectors.shape[1] == 1:
            return self.symv(1, self.upper, vectors[:, 0])[:, None].astype(np.float64)
        return self.symm(1, self.upper, vectors).astype(np.float64)
