"""Wald's statistic with the sandwich variance HC2, for many features under many designs."""

import numpy as np

from modalink.arrays import Floats
from modalink.inference.basis import column_pairs

_PERFECT_FIT = 1e-7


class Wald:
    """The statistic (draws, features) for a block of orthonormal bases (k, draws, n).

    A basis holds the `tested` columns, then any others that the features still depend on.
    V = Σ qq'(y - fit)² / (1 - h) expands into products with y² and y, so that no residual of any
    draw is ever formed.
    """

    def __init__(self, vectors: Floats, tested: int, leverage: Floats) -> None:
        self.tested, self.fitted, self.n = tested, len(vectors), vectors.shape[2]
        self.pairs = column_pairs(vectors[None, :tested])[0] / np.maximum(1 - leverage, 1e-6)
        triples = (vectors[:, None] * self.pairs).reshape(-1, *vectors.shape[1:]).swapaxes(0, 1)
        basis = vectors.swapaxes(0, 1)
        linear = (triples @ basis.mT @ basis - 2 * triples).swapaxes(0, 1)
        self.linear = np.concatenate([vectors, linear])

    def __call__(self, features: Floats, squares: Floats) -> Floats:
        products, entries = _times(self.linear, features), _times(self.pairs, squares)
        scores = products[: self.fitted]
        for score, part in zip(scores, np.split(products[self.fitted :], self.fitted), strict=True):
            part *= score
            entries += part
        return _inverse_form(scores[: self.tested], entries, _PERFECT_FIT / self.n)


def _times(stack: Floats, matrix: Floats) -> Floats:
    """`stack @ matrix` in one BLAS call, where NumPy would make one for each layer."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:2], -1)


def _inverse_form(scores: Floats, entries: Floats, floor: float) -> Floats:
    """u'V⁻¹u by elimination, for u (c, ·, ·) and V's entries in the order of `column_pairs`."""
    columns = len(scores)
    places = [(row, row + gap) for gap in range(columns) for row in range(columns - gap)]
    variance = dict(zip(places, entries, strict=True))
    for row in range(columns):
        pivot = np.maximum(variance[row, row], floor, out=variance[row, row])
        for later in range(row + 1, columns):
            ratio = variance[row, later] / pivot
            scores[later] -= ratio * scores[row]
            for last in range(later, columns):
                variance[later, last] -= ratio * variance[row, last]
        scores[row] *= scores[row]
        scores[row] /= pivot
    return scores[0] if columns == 1 else scores.sum(axis=0)
