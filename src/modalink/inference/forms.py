"""Quadratic forms v'Kv of fixed symmetric matrices, for many vectors at once.

Vectors come as (sets, columns, orders, n), and values go back as (sets, columns, orders).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import blas

from modalink.arrays import TINY, Floats, Integers
from modalink.distance.kernel import ROW_BLOCK, Kernel

Rows: TypeAlias = Callable[[Integers | slice, int, int], Floats]  # as Kernel.rows

ROUNDOFF = 2.0**-24  # of float32
LARGEST_STORED = 8192  # above this, rows are rebuilt from features and never held
_STREAMED_BLOCK = 512


def is_thin(kernel: Kernel) -> bool:
    """Whether the product with the factor is cheaper than one with a float32 triangle."""
    return kernel.factored and (
        kernel.values.shape[2] <= kernel.n // 4 or kernel.n > LARGEST_STORED
    )


def is_storable(kernel: Kernel) -> bool:
    return not kernel.factored or kernel.n <= LARGEST_STORED


def factor_form(kernel: Kernel, vectors: Floats, sets: Integers) -> Floats:
    """|F'v|², in float64."""
    scores = _stacked(vectors) @ _of_sets(kernel.values, sets)
    return row_products(scores, scores).reshape(vectors.shape[:3])


def exact_form(rows: Rows, vectors: Floats, sets: Integers) -> Floats:
    """v'Kv in float64, from the blocks of K up to its diagonal."""
    flat = _stacked(vectors)
    n = flat.shape[2]
    step = ROW_BLOCK if flat.shape[1] < ROW_BLOCK else _STREAMED_BLOCK
    total = np.zeros(flat.shape[:2])
    for start in range(0, n, step):
        stop = min(start + step, n)
        block = rows(sets, start, stop)
        block[:, :, start:] /= 2
        total += row_products(flat[:, :, :stop] @ block.mT, flat[:, :, start:stop])
    return 2 * total.reshape(vectors.shape[:3])


@dataclass(frozen=True)
class SingleForm:
    """K / unit in float32. Beyond one block, only the lower triangle, with half the diagonal."""

    matrices: Floats
    unit: Floats  # keeps any scale of K within the range of float32
    norm: Floats  # at least K's Frobenius norm

    @classmethod
    def of(cls, rows: Rows, n: int, unit: Floats) -> "SingleForm":
        matrices = np.zeros((len(unit), n, n), dtype=np.float32)
        squares = np.zeros(len(unit))
        scale = 1 / (unit[:, None, None] + TINY)
        for start in range(0, n, ROW_BLOCK):
            stop = min(start + ROW_BLOCK, n)
            block = rows(slice(None), start, stop)
            block *= scale
            matrices[:, start:stop, :stop] = block
            flat = block.reshape(len(unit), -1)
            squares += np.vecdot(flat, flat)
        if n > ROW_BLOCK:
            matrices.reshape(len(unit), -1)[:, :: n + 1] /= 2
        return cls(matrices, unit, np.sqrt(2 * squares) * unit)

    def squared(self) -> "SingleForm":
        """The form of K∘K, for a K with a zero diagonal."""
        return SingleForm(np.square(self.matrices), self.unit**2, self.norm**2)

    def __call__(self, vectors: Floats, sets: Integers) -> Floats:
        flat = _stacked(vectors)
        if flat.shape[2] <= ROW_BLOCK:
            products: Floats = flat @ _of_sets(self.matrices, sets)
        else:
            products = flat.copy()
            for product, index in zip(products, sets, strict=True):
                blas.strmm(2.0, self.matrices[index].T, product.T, overwrite_b=True)
        values = row_products(products, flat) * self.unit[sets, None]
        return values.reshape(vectors.shape[:3])

    def error(self, values: Floats, sets: Integers) -> Floats:
        """A bound on the rounding error of `values` (sets, columns, orders) of unit vectors.

        Terms of one sign lose at most n roundoffs of their sum. Terms of mixed sign lose
        about √n roundoffs of |v|'|K||v| (Higham and Mary 2019), which the norm far exceeds.
        """
        n = self.matrices.shape[1]
        return ROUNDOFF * ((np.sqrt(n) + 16) * self.norm[sets, None, None] + n * np.abs(values))


def row_products(left: Floats, right: Floats) -> Floats:
    """Inner products along the last axis; a BLAS call for each pays only on long rows."""
    if left.shape[-1] < 16:
        return (left * right) @ np.ones(left.shape[-1], dtype=left.dtype)
    return np.vecdot(left, right)


def _stacked(vectors: Floats) -> Floats:
    return vectors.reshape(len(vectors), -1, vectors.shape[3])


def _of_sets(stack: Floats, sets: Integers) -> Floats:
    return stack if len(sets) == len(stack) else stack[sets]
