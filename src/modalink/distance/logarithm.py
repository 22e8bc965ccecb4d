"""The matrix logarithm, which turns the log-Euclidean distance into a Euclidean one."""

import numpy as np

from modalink.arrays import Floats
from modalink.problems import InputError

# Text files keep 6 digits or so; below this ratio the smallest eigenvalue is rounding error.
SINGULAR_RATIO = 1e-6


def logarithm_features(matrix: Floats) -> Floats:
    """The upper triangle of log(matrix), weighted so that both triangles count.

    Euclidean distances between these vectors are log-Euclidean distances (Arsigny et al. 2006).
    """
    if np.abs(matrix - matrix.T).max() > 1e-5 * np.abs(matrix).max():
        raise InputError("the matrix is not symmetric, so it has no log-Euclidean distance.")
    values, vectors = np.linalg.eigh(matrix.astype(np.float64, copy=False))
    if values[0] <= SINGULAR_RATIO * values[-1]:
        raise InputError(
            f"the matrix is singular or indefinite (eigenvalues from {values[0]:.2g} to "
            f"{values[-1]:.2g}), so it has no logarithm. Use shrinkage, such as "
            "`shrinkage: 0.1`, or the Frobenius distance."
        )
    # Shifting the logarithms to be positive lets a symmetric product do half the work.
    logs = np.log(values)
    vectors *= np.sqrt(logs - logs[0])
    logarithm = vectors @ vectors.T
    logarithm.flat[:: len(matrix) + 1] += logs[0]
    return triangle_features(logarithm)


def triangle_features(matrix: Floats) -> Floats:
    """The upper triangle of a symmetric matrix, row by row, with the matrix's Frobenius norm."""
    weighted = matrix * np.sqrt(2)
    np.fill_diagonal(weighted, matrix.diagonal())
    return weighted[~np.tri(len(matrix), k=-1, dtype=bool)]
