"""G = XX' of a modality's normalised features, which is all that a refit needs."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
from scipy.linalg import blas

from modalink.arrays import Floats
from modalink.fusion.blocks import Blocks

_PANEL_ROWS = 3072
_GATHERED_VALUES = 2**25  # blocks are gathered, as a wide product runs faster
_FEWEST_GATHERED = 2048


class Gram(Protocol):
    diagonal: Floats
    resolution: float  # eigenvalues below this share of the largest are rounding error

    def times(self, vectors: Floats) -> Floats:
        """G times (subjects, m)."""


def gram_of(features: Blocks, normalised: Iterable[Floats]) -> Gram:
    if features.is_narrow:
        return _Factored(np.hstack(list(normalised)))
    lower = np.zeros((features.n, features.n), features.dtype)
    gathered = np.empty((features.n, _gathered_width(features)), features.dtype)
    for blocks in _in_groups(normalised, gathered):
        # NumPy's product lets other threads run, and panels keep its temporaries small.
        for start in range(0, features.n, _PANEL_ROWS):
            rows = slice(start, start + _PANEL_ROWS)
            lower[rows, :start] += blocks[rows] @ blocks[:start].T
            lower[rows, rows] += blocks[rows] @ blocks[rows].T
    return _Triangle(lower)


def gram_bytes(features: Blocks) -> int:
    """The memory that `gram_of` needs."""
    if features.is_narrow:
        return 8 * features.n * (2 * features.width + 2 * features.step)
    held = features.n + _gathered_width(features) + min(features.n, _PANEL_ROWS) + 2 * features.step
    return features.dtype.itemsize * features.n * held


def _gathered_width(features: Blocks) -> int:
    return min(features.width, max(_FEWEST_GATHERED, _GATHERED_VALUES // features.n))


def _in_groups(blocks: Iterable[Floats], buffer: Floats) -> Iterator[Floats]:
    filled = 0
    for block in blocks:
        if filled + block.shape[1] > buffer.shape[1]:
            yield buffer[:, :filled]
            filled = 0
        buffer[:, filled : filled + block.shape[1]] = block
        filled += block.shape[1]
    yield buffer[:, :filled]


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
        self.diagonal: Floats = lower.diagonal().astype(np.float64)
        self.resolution = 1e-6 if lower.dtype == np.float32 else 1e-11
        self.symv, self.symm = blas.get_blas_funcs(("symv", "symm"), (lower,))

    def times(self, vectors: Floats) -> Floats:
        if vectors.shape[1] == 1:
            return self.symv(1, self.upper, vectors[:, 0])[:, None].astype(np.float64)
        return self.symm(1, self.upper, vectors).astype(np.float64)
