"""Residuals whose signs can be flipped subject by subject."""

import numpy as np

from modalink.arrays import TINY, Floats

SHUFFLES_PER_FLIP = 10
_LEAST_VARIANCE = 0.02  # of the mean; a subject who fits by chance must not decide the fit


def own_noise(residuals: Floats, null: Floats, unexplained: Floats, leverage: Floats) -> Floats:
    """`residuals` (n, features) of the model `null` (n, k), refitted by weighted least squares.

    Ordinary residuals carry a few noisy subjects' errors into everyone else's, and flipping those
    apart gives a null distribution that is too narrow. So each subject counts by the inverse of
    their variance over all features in `unexplained`, the residuals of a fit with this `leverage`.
    """
    variance = np.vecdot(unexplained, unexplained) / np.maximum(1 - leverage, 1e-6)
    weighted = null.T / (variance / (variance.mean() + TINY) + _LEAST_VARIANCE)
    return residuals - null @ (np.linalg.solve(weighted @ null, weighted) @ residuals)
