"""Each feature's own test, corrected by the largest statistic under each order."""

from collections.abc import Iterator, Sequence

import numpy as np

from modalink.arrays import TINY, Floats, Integers
from modalink.distance.metrics import centre
from modalink.inference.basis import Basis, Shuffler, column_pairs
from modalink.inference.model import Model
from modalink.inference.orders import Orders
from modalink.progress import progress

_BLOCK_VALUES = 2**23  # of residuals held at once; each such block redraws the orders
_TILE_FEATURES = 512
_TILE_VECTORS = 512
_TIE = 1e-9


def residual_blocks(features: Floats, rows: Integers, model: Model) -> Iterator[Floats]:
    """Blocks of columns (n, ·) without the nuisance terms; zero where those explain all."""
    nuisance, step = model.nuisance[0], max(_TILE_FEATURES, _BLOCK_VALUES // len(rows))
    for start in range(0, features.shape[1], step):
        block = centre(features[rows, start : start + step])
        before = np.einsum("ij,ij->j", block, block)
        block -= nuisance.T @ (nuisance @ block)
        yield block * (np.einsum("ij,ij->j", block, block) > 1e-20 * before)


def feature_tests(
    sources: Sequence[tuple[Floats, Integers]], model: Model, orders: Orders
) -> tuple[Floats, Floats]:
    """The statistic and family-wise p of every column of each (features, rows in use).

    The statistic is the score test u'V⁻¹u, with u = Q'y and V = Q' diag(y²) Q for the residual
    feature y. It is about χ² whether or not the groups are equal in spread.
    """
    shuffler, only = Shuffler(model, robust=True), np.zeros(1, dtype=np.intp)
    step = max(1, _TILE_VECTORS // shuffler.width)
    largest, observed = np.zeros(len(orders)), []
    with progress(sum(each.shape[1] for each, _ in sources) * len(orders), "tests") as advance:
        for block in (b for each, rows in sources for b in residual_blocks(each, rows, model)):
            block /= np.abs(block).max(axis=0) + TINY
            tiles = [
                (tile := block[:, at : at + _TILE_FEATURES].copy(), tile**2)
                for at in range(0, block.shape[1], _TILE_FEATURES)
            ]
            for start in range(0, len(orders), step):
                stop = min(start + step, len(orders))
                vectors = Basis(shuffler, orders.block(start, stop), only).vectors
                pairs, best = column_pairs(vectors), largest[start:stop]
                for tile, squares in tiles:
                    statistics = _score_tests(vectors[0] @ tile, pairs[0] @ squares)
                    np.maximum(best, statistics.max(axis=1), out=best)
                    if start == 0:
                        observed.append(statistics[0].copy())
                advance(block.shape[1] * (stop - start))
    statistic = np.concatenate(observed)
    smaller = np.searchsorted(np.sort(largest), statistic * (1 - _TIE))
    return statistic, (len(orders) - smaller) / len(orders)


def _score_tests(scores: Floats, pairs: Floats) -> Floats:
    """u'V⁻¹u by elimination, for u (c, ·, ·) and V's entries in the order of `column_pairs`."""
    columns = len(scores)
    places = [(row, row + gap) for gap in range(columns) for row in range(columns - gap)]
    variance = dict(zip(places, pairs, strict=True))
    floor = 1e-10 * pairs[:columns].sum(axis=0) + TINY if columns > 1 else TINY
    for row in range(columns):
        pivot = variance[row, row]
        pivot += floor
        for later in range(row + 1, columns):
            ratio = variance[row, later] / pivot
            scores[later] -= ratio * scores[row]
            for last in range(later, columns):
                variance[later, last] -= ratio * variance[row, last]
        scores[row] *= scores[row]
        scores[row] /= pivot
    return scores[0] if columns == 1 else scores.sum(axis=0)
