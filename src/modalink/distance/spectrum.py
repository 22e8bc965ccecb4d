"""Leading eigenpairs of symmetric matrices."""

from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

from modalink.arrays import TINY, Floats

_BATCHED_SIZE = 16  # up to here, the whole spectrum costs less than a call for each matrix
_KRYLOV_VALUE_SIZE = 64
_KRYLOV_PAIR_SIZE = 400
_TOLERANCE = 1e-13


def leading_eigenvalue(matrices: Floats) -> Floats:
    """The largest eigenvalue of each of `matrices` (sets, n, n).

    Lanczos steps run on the whole stack at once. Lost orthogonality only repeats eigenvalues,
    so the largest needs no reorthogonalisation.
    """
    sets, n, _ = matrices.shape
    if n < _KRYLOV_VALUE_SIZE:
        return np.linalg.eigvalsh(matrices)[:, -1]
    scale = np.abs(matrices.diagonal(axis1=1, axis2=2)).max(axis=1, keepdims=True) + TINY
    start = np.random.default_rng(0).standard_normal(n)
    current, previous = np.tile(start / np.linalg.norm(start), (sets, 1)), np.zeros((sets, n))
    diagonal, beside = np.zeros((2, sets, 2 * n))
    largest, unsettled = np.full(sets, np.inf), np.ones(sets, dtype=bool)
    for step in range(2 * n):
        image = np.matvec(matrices, current) / scale - beside[:, step - 1, None] * previous
        diagonal[:, step] = np.vecdot(image, current)
        image -= diagonal[:, step, None] * current
        beside[:, step] = np.sqrt(np.vecdot(image, image))
        current, previous = image / (beside[:, step, None] + TINY), current
        if step >= 5 and step % 3 == 2:
            for index in np.flatnonzero(unsettled):
                value = lapack.dsterf(diagonal[index, : step + 1], beside[index, :step])[0][-1]
                unsettled[index] = abs(value - largest[index]) > _TOLERANCE * abs(value)
                largest[index] = value
            if not unsettled.any():
                break
    return largest * scale[:, 0]


def leading_eigenpairs(matrices: Floats, count: int) -> tuple[Floats, Floats]:
    """Eigenvalues (sets, count), largest first, and eigenvectors (sets, n, count)."""
    n = matrices.shape[1]
    if n <= _BATCHED_SIZE or count > n // 5:
        values, vectors = np.linalg.eigh(matrices)
    else:
        solve = _arpack if n >= _KRYLOV_PAIR_SIZE and count <= n // 25 else _bisection
        pairs = [solve(matrix, count) for matrix in matrices]
        values, vectors = (np.array(part) for part in zip(*pairs, strict=True))
    return values[:, ::-1][:, :count], np.ascontiguousarray(vectors[:, :, ::-1][:, :, :count])


def leading_direction(matrix: Floats, guess: Floats) -> Floats:
    """A unit vector whose quadratic form is the largest eigenvalue, found from near `guess`."""
    if len(matrix) < _KRYLOV_PAIR_SIZE:
        return leading_eigenpairs(matrix[None], 1)[1][0, :, 0]
    # The guess may be another eigenvector exactly, which the search would never leave.
    start = guess + 0.01 * np.random.default_rng(0).standard_normal(len(guess)) / len(guess) ** 0.5
    # The form's error is the square of the vector's.
    return _arpack(matrix, 1, start, _TOLERANCE**0.5)[1][:, 0]


def _bisection(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    n = len(matrix)
    values, vectors, found, _, failed = lapack.dsyevx(
        matrix.T, range="I", lower=1, il=n - count + 1, iu=n, lwork=8 * n if n < 200 else 40 * n
    )
    if failed or found != count:  # tightly tied eigenvalues cannot be split by index
        values, vectors = np.linalg.eigh(matrix)
        return values[-count:], vectors[:, -count:]
    return values[:count], vectors


def _arpack(
    matrix: Floats, count: int, start: Floats | None = None, tolerance: float = _TOLERANCE
) -> tuple[Floats, Floats]:
    from scipy.sparse.linalg import LinearOperator, eigsh  # slow to import

    if not matrix.any():
        return np.zeros(count), np.zeros((len(matrix), count))
    # The product is bound by memory, and one triangle is half of it.
    triangle = np.asfortranarray(matrix.T, dtype=np.float64)
    operator = LinearOperator(matrix.shape, partial(blas.dsymv, 1.0, triangle), dtype=np.float64)
    random = np.random.default_rng(0)
    return eigsh(operator, count, which="LA", v0=start, tol=tolerance, rng=random)
