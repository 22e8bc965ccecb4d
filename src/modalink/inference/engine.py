"""The permutation loop: every statistic, on the same orders, for a stack of data sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modalink.inference.basis import Basis, Shuffler
from modalink.inference.null import Null, Statistic
from modalink.inference.orders import Orders
from modalink.progress import progress

_BLOCK_VALUES = 2**20
_CACHED_VALUES = 2**17
_FIRST_BLOCK = 32


@dataclass(frozen=True)
class Stopping:
    """Stop a statistic on a data set once its count is certain to exceed its limit."""

    limits: Sequence[int]  # for each statistic, the largest count that rejects
    together: int = 0  # the first few, which the omnibus combines, stop only all at once


def permute(
    statistics: Sequence[Statistic],
    shuffler: Shuffler,
    orders: Orders,
    stopping: Stopping | None = None,
) -> list[Null]:
    """The null distribution of each statistic."""
    nulls = [Null(statistic, shuffler, orders) for statistic in statistics]
    running = np.ones((len(nulls), len(shuffler.design)), dtype=bool)
    n = shuffler.model.n
    # Blocks stay in the cache, unless a large kernel or a stack needs more to repay each pass.
    vectors = max(
        min(2 ** (n // 4).bit_length(), 1024), (_BLOCK_VALUES if stopping else _CACHED_VALUES) // n
    )
    start = 0
    with progress(len(orders), "shuffles") as advance:
        while start < len(orders) and running.any():
            sets = np.flatnonzero(running.any(axis=0))
            step = max(1, vectors // (shuffler.width * len(sets)))
            if stopping:
                step = min(step, max(_FIRST_BLOCK, start))
            stop = min(start + step, len(orders))
            basis = Basis(shuffler, orders.block(start, stop), sets)
            for null, active in zip(nulls, running, strict=True):
                if active.any():
                    null.extend(basis.subset(np.flatnonzero(active)), start)
            if stopping:
                counts = np.array([null.surely_larger for null in nulls])
                running = counts <= np.array(stopping.limits)[:, None]
                running[: stopping.together] = running[: stopping.together].any(axis=0)
            del basis  # so that the next block reuses its memory
            advance(stop - start)
            start = stop
    return nulls
