"""Additive constants that make a distance matrix Euclidean."""

import numpy as np
from scipy.linalg import lapack

from modalink.arrays import Floats
from modalink.distance.kernel import Kernel
from modalink.distance.spectrum import leading_direction, leading_eigenpairs

CORRECTIONS = ("cailliez", "lingoes", "none")
_ROUNDING = 1e-9  # of the kernel's norm


def corrected(distances: Floats, correction: str) -> tuple[Floats, float]:
    """Distances whose kernel has no negative eigenvalue, and the constant c that it took.

    Cailliez (1983) makes each distance d + c, and Lingoes (1971) sqrt(d² + 2c).
    """
    if correction == "none":
        return distances, 0.0
    kernel = _kernel(distances)
    if _is_semidefinite(kernel):
        return distances, 0.0
    if correction == "lingoes":
        constant = float(leading_eigenpairs(-kernel[None], 1)[0][0, 0])
        result = np.sqrt(distances**2 + 2 * constant)
    else:
        constant = _cailliez_constant(kernel, _kernel(np.sqrt(distances)))
        result = distances + constant
    np.fill_diagonal(result, 0)
    return result, constant


def _kernel(distances: Floats) -> Floats:
    return Kernel.from_distances(distances, np.arange(len(distances))[None]).values[0]


def _is_semidefinite(kernel: Floats) -> bool:
    shifted = kernel.copy()
    shifted.flat[:: len(kernel) + 1] += _ROUNDING * np.linalg.norm(kernel) or 1.0
    return bool(lapack.dpotrf(shifted.T, lower=1, clean=0, overwrite_a=True)[1] == 0)


def _cailliez_constant(kernel: Floats, root_kernel: Floats) -> float:
    """The least c for which G + 2c G(√d) + c² J/2 is positive semidefinite.

    Each step finds the most negative direction and raises c until that direction is neutral.
    This climbs to the answer in a few symmetric eigenproblems, in place of the usual
    unsymmetric one of twice the size.
    """
    constant, opposite = 0.0, np.empty_like(kernel)
    vector: Floats = np.zeros(len(kernel))
    for _ in range(100):
        # J is I on centred vectors, so c²/2 only shifts the eigenvalues.
        np.multiply(root_kernel, -2 * constant, out=opposite)
        opposite -= kernel
        vector = leading_direction(opposite, vector)
        linear, offset = (float(vector @ each @ vector) for each in (root_kernel, kernel))
        previous, constant = constant, np.sqrt(max(4 * linear**2 - 2 * offset, 0)) - 2 * linear
        if constant - previous <= 1e-9 * constant:
            return float(max(constant, previous))
    raise ArithmeticError("the Cailliez constant did not converge")
