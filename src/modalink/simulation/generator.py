"""Synthetic data sets: Y = x·shift' + noise, with the shift along eigenvectors of the noise."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.linalg import eigh_tridiagonal

from modalink.arrays import Floats
from modalink.simulation.setting import CORRELATIONS, Setting

_AR_BLOCK = 32


def draw(
    setting: Setting, replicates: Sequence[int], *, seed: int, effect_size: float
) -> tuple[Floats, Floats]:
    """The covariate (sets, n) and features (sets, n, M·Q). Each replicate has its own stream."""
    n, width = setting.n_subjects, setting.n_modalities * setting.n_features
    directions = _effect_directions(setting.effect, setting.correlation, width, effect_size)
    covariate, shared = np.empty((2, len(replicates), n))
    shifts = np.empty((len(replicates), width))
    features = np.empty((len(replicates), n, width))
    signs = np.empty((len(replicates), len(directions)))
    for index, replicate in enumerate(replicates):
        random = np.random.Generator(np.random.SFC64([seed, setting.identity, replicate]))
        covariate[index] = _binary(random, n)
        # Eigenvectors have no natural sign, and fixed signs would favour some modality.
        signs[index] = random.random(len(directions)) < 0.5
        random.standard_normal(out=shared[index])
        random.standard_normal(out=features[index])
    np.matmul(2 * signs - 1, directions, out=shifts)

    rho = CORRELATIONS[setting.correlation]
    if setting.correlation == "ar1":
        _autoregress(features.reshape(-1, width), rho)
    else:
        features *= np.sqrt(1 - rho)
        features += np.sqrt(rho) * shared[:, :, None]
    if len(directions):
        for values, x, shift in zip(features, covariate, shifts, strict=True):
            values += x[:, None] * shift
    return covariate, features


def _binary(random: np.random.Generator, n: int) -> Floats:
    while True:
        covariate = random.random(n) < 0.5
        if 0 < covariate.sum() < n:
            return covariate.astype(np.float64)


def _autoregress(noise: Floats, rho: float) -> None:
    """Turn white rows into AR(1) rows in place, a block of the recursion at a time."""
    lags = np.arange(_AR_BLOCK + 1)
    step = np.triu(rho ** np.abs(lags - lags[:, None]))
    step[1:] *= np.sqrt(1 - rho**2)
    for start in range(0, noise.shape[1] - 1, _AR_BLOCK):
        block = noise[:, start : start + _AR_BLOCK + 1]
        block[:] = block @ step[: block.shape[1], : block.shape[1]]


@cache
def _effect_directions(effect: str, correlation: str, width: int, effect_size: float) -> Floats:
    """The leading eigenvectors (L, width) of the noise, times the effect along each."""
    rank, size = {
        "none": (0, 0.0),
        "1": (1, 3.0),
        "25%": (width // 4, effect_size),
        "50%": (width // 2, effect_size),
    }[effect]
    if rank == 0:
        return np.empty((0, width))
    return size * eigenvectors(correlation, width)[:rank]


def eigenvectors(correlation: str, width: int) -> Floats:
    """Rows by falling eigenvalue, in a form that does not depend on the LAPACK build."""
    if correlation == "ar1":  # the inverse is tridiagonal, with the same eigenvectors
        rho = CORRELATIONS[correlation]
        diagonal = np.full(width, 1 + rho**2)
        diagonal[[0, -1]] = 1
        vectors = eigh_tridiagonal(diagonal, np.full(width - 1, -rho))[1].T
        return vectors * np.sign(vectors[:, :1])
    # All eigenvalues but the first are equal, so any basis would do: this is the DCT-II.
    vectors = np.cos(np.pi * np.outer(np.arange(width), np.arange(width) + 0.5) / width)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
