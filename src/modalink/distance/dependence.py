"""Distance correlation between modalities (Székely, Rizzo and Bakirov 2007)."""

from collections.abc import Iterable

import numpy as np

from modalink.arrays import TINY, Floats
from modalink.distance.kernel import Kernel


def distance_correlations(distances: Iterable[Floats]) -> Floats:
    """The matrix of distance correlations among square distance matrices of the same subjects."""
    # A kernel double-centres squared distances, and here the distances themselves are wanted.
    centred = np.array(
        [
            Kernel.from_distances(np.sqrt(d), np.arange(len(d))[None]).values.ravel()
            for d in distances
        ]
    )
    products = centred @ centred.T
    scale = np.sqrt(products.diagonal()) + TINY
    return np.sqrt(np.clip(products / scale / scale[:, None], 0, 1))
