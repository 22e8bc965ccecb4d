"""Permutation tests of many contrasts on many sources, corrected by the largest statistic."""

from typing import NamedTuple

import numpy as np

from modalink.arrays import Floats, Integers
from modalink.fusion.regression import Regression
from modalink.inference.orders import RandomOrders
from modalink.memory import require_memory
from modalink.parallel import parallel_map

_ORDERS_PER_JOB = 128
_BATCH_VALUES = 2**17  # shuffled sources stay in the cache
_TIE = 1e-4  # covers the rounding of float32 shuffles
_FLOOR = 1e-20
_TILE = 128


class MaxTests(NamedTuple):
    """Tests of each contrast (contrasts, sources), and of each group (terms, modalities)."""

    estimate: Floats
    se: Floats
    p: Floats
    p_fwer: Floats
    group_statistic: Floats
    group_p: Floats
    group_p_fwer: Floats


class _Tiled:
    """A float32 matrix cut into tiles, which BLAS multiplies without repacking them."""

    def __init__(self, matrix: Floats) -> None:
        self.whole = matrix.shape[1] // _TILE * _TILE
        tiles = matrix[:, : self.whole].reshape(len(matrix), -1, _TILE).swapaxes(0, 1)
        self.tiles = np.ascontiguousarray(tiles, dtype=np.float32)
        self.rest = np.ascontiguousarray(matrix[:, self.whole :], dtype=np.float32)

    def __matmul__(self, stack: Floats) -> Floats:
        tiles = stack[:, : self.whole].reshape(len(stack), -1, _TILE, stack.shape[2])
        return (self.tiles @ tiles).sum(axis=1) + self.rest @ stack[:, self.whole :]


def max_statistic_tests(
    weights: Floats,
    residuals: Floats,
    nuisance: Regression,
    starts: tuple[Integers, Integers],
    orders: RandomOrders,
) -> MaxTests:
    """Test t = Σ w e / √Σ_families (Σ w e)², shuffling the residuals e as Freedman and Lane do.

    `weights` (contrasts, subjects) and `residuals` (subjects, sources) are orthogonal to the
    nuisance terms. `starts` gives each term's first contrast and each modality's first source;
    a group's statistic is its largest |t|. The denominator lets each subject have its own
    variance, and comes from the null model, so a few extreme subjects cannot make t large.
    """
    first, second = orders.exchange.related_pairs()
    first, second = first[first <= second], second[first <= second]
    require_memory(
        20 * len(first) * (len(weights) + residuals.shape[1]), "testing families of this size"
    )
    related = orders.exchange.has_families

    def pair_products(values: Floats) -> Floats:
        """Of values (..., subjects, m)."""
        return values.take(first, -2) * values.take(second, -2) if related else np.square(values)

    lengths = np.linalg.norm(weights, axis=1, keepdims=True) * residuals.std(axis=0)
    weights = weights / np.linalg.norm(weights, axis=1, keepdims=True)
    residuals = residuals / residuals.std(axis=0)
    pair_weights = pair_products(weights.T).T * np.where(first == second, 1, 2)
    estimate = weights @ residuals
    se = np.sqrt(np.maximum(pair_weights @ pair_products(residuals), _FLOOR))
    observed = np.abs(estimate / se)

    def by_group(statistics: Floats) -> Floats:
        return np.maximum.reduceat(np.maximum.reduceat(statistics, starts[1], -1), starts[0], -2)

    bar, group_bar = observed - _TIE, by_group(observed) - _TIE
    e, basis = residuals.astype(np.float32), nuisance.basis.astype(np.float32)
    linear, quadratic = _Tiled(np.vstack([weights, basis.T])), _Tiled(pair_weights)
    batch = max(1, _BATCH_VALUES // (len(first) * e.shape[1]))

    def shuffle(start: int) -> tuple[Integers, Integers, Floats]:
        block = orders.block(start, min(start + _ORDERS_PER_JOB, len(orders)))
        sums, variance = np.empty((2, len(block), *observed.shape), dtype=np.float32)
        for at in range(0, len(block), batch):
            shuffled = e.take(block[at : at + batch], axis=0)
            products = linear @ shuffled
            if nuisance.rank > 1:
                shuffled -= basis @ products[:, len(weights) :]
            sums[at : at + batch] = products[:, : len(weights)]
            variance[at : at + batch] = quadratic @ pair_products(shuffled)
        t = np.abs(sums) / np.sqrt(np.maximum(variance, _FLOOR))
        return (t >= bar).sum(axis=0), (by_group(t) >= group_bar).sum(axis=0), t.max(axis=(1, 2))

    counts, group_counts, maxima = np.ones_like(bar), np.ones_like(group_bar), []
    for cells, groups, largest in parallel_map(
        shuffle, range(1, len(orders), _ORDERS_PER_JOB), "blocks of shuffles"
    ):
        counts += cells
        group_counts += groups
        maxima.append(largest)
    ranked, total = np.sort(np.concatenate(maxima)), len(orders)
    p_fwer, group_p_fwer = (
        (total - ranked.searchsorted(each)) / total for each in (bar, group_bar)
    )
    return MaxTests(
        estimate * lengths,
        se * lengths,
        counts / total,
        p_fwer,
        by_group(observed),
        group_counts / total,
        group_p_fwer,
    )
