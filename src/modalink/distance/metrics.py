"""Distance matrices from features."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas

from modalink.arrays import Floats
from modalink.memory import require_memory
from modalink.problems import InputError, listing, suggestion

# Each is the Euclidean distance between suitable features, so its kernel is one matrix product.
EUCLIDEAN_METRICS = ("euclidean", "frobenius", "log-euclidean")
SCIPY_METRICS = (
    "braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine", "dice",
    "hamming", "jaccard", "jensenshannon", "mahalanobis", "minkowski", "rogerstanimoto",
    "russellrao", "seuclidean", "sokalsneath", "sqeuclidean", "yule",
)  # fmt: skip
METRICS = EUCLIDEAN_METRICS + SCIPY_METRICS

_PRESENCE_METRICS = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_BLOCK_VALUES = 2**22
_CANCELLATION = 1e-6


def metric_name(metric: str) -> str:
    """The usual spelling of a metric's name."""
    spellings = {known.replace("-", ""): known for known in METRICS}
    key = "".join(filter(str.isalnum, str(metric).casefold()))
    if key not in spellings:
        raise InputError(f"unknown distance '{metric}'. {suggestion(metric, METRICS)}")
    return spellings[key]


def pairwise(features: Floats, metric: str, ids: Sequence[str]) -> Floats:
    """Distances (n, n) between the rows of `features` (n, f).

    For "log-euclidean" the rows must already hold the matrix logarithms.
    """
    require_memory(17 * len(features) ** 2, f"the distance matrix of {len(features):,} subjects")
    if metric in EUCLIDEAN_METRICS:
        return _euclidean(features)
    from scipy.spatial.distance import pdist, squareform  # slow to import

    if metric in _PRESENCE_METRICS and not np.isin(features, (0, 1)).all():
        raise InputError(f"the {metric} distance needs features that are all 0 or 1.")
    try:
        with np.errstate(all="ignore"):
            matrix = squareform(pdist(features, metric))
    except ValueError as error:
        raise InputError(f"the {metric} distance cannot be computed: {error}") from None
    undefined = (~np.isfinite(matrix)).sum(axis=1)
    if undefined.any():
        worst = (ids[row] for row in np.flatnonzero(undefined == undefined.max()).tolist())
        raise InputError(
            f"the {metric} distance is undefined for {listing(worst)}. Look for constant or "
            "all-zero rows and columns, or choose another distance."
        )
    return np.maximum(matrix, 0, out=matrix)


def centred_gram(features: Floats) -> Floats:
    """FF' (n, n) of the column-centred features, in float64 whatever their type.

    Columns pass through in blocks, so `features` may be memory-mapped.
    """
    n, width = features.shape
    gram = np.zeros((n, n), order="F")
    step = max(256, _BLOCK_VALUES // n)
    for start in range(0, width, step):
        block = centre(features[:, start : start + step])
        gram = blas.dsyrk(1.0, block.T, beta=1.0, c=gram, trans=1, overwrite_c=True)
    gram += np.triu(gram, 1).T
    return gram.T


def centre(features: Floats) -> Floats:
    """Centred copy of features (..., n, f), with constant columns exactly zero."""
    centred = np.subtract(features, features[..., :1, :], dtype=np.float64, order="C")
    centred -= centred.mean(axis=-2, keepdims=True)
    return centred


def _euclidean(features: Floats) -> Floats:
    squared = centred_gram(features)
    lengths, step = squared.diagonal().copy(), max(1, _BLOCK_VALUES // features.shape[1])
    for row, values in enumerate(squared):
        both = lengths + lengths[row]
        values *= -2
        values += both
        # The product cancels to rounding error for close pairs, so take their differences.
        close = np.flatnonzero(values[:row] < _CANCELLATION * both[:row])
        for start in range(0, len(close), step):
            others = close[start : start + step]
            differences = np.subtract(features[others], features[row], dtype=np.float64)
            values[others] = squared[others, row] = np.vecdot(differences, differences)
        values[row] = 0
    return np.sqrt(squared, out=squared)
