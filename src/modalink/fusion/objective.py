"""The objective of ICA and IVA, with its relative gradient and an approximate Hessian."""

from collections.abc import Callable

import numpy as np

from modalink.arrays import Floats
from modalink.fusion.densities import Density

_LEAST_CURVATURE = 1.05  # above 1, every block of the Hessian is positive definite


def cross_moments(data: Floats) -> Floats:
    """⟨Z_k Z_l'⟩ as (K, K, C, C), from data (K, C, N)."""
    size, count, n = data.shape
    stacked = data.reshape(size * count, n)
    joint = (stacked @ stacked.T / n).reshape(size, count, size, count)
    return np.ascontiguousarray(joint.swapaxes(1, 2))


class Point:
    """J(W) = Σ_i ⟨-log p(y_i)⟩ - Σ_k log|det W_k|, at `unmixing` (K, C, C) for `data` (K, C, N)."""

    def __init__(self, density: Density, data: Floats, cross: Floats, unmixing: Floats) -> None:
        size, count, n = data.shape
        self.density, self.unmixing = density, unmixing
        self.sources = np.empty((count, size, n))
        np.matmul(unmixing, data, out=self.sources.swapaxes(0, 1))
        self.cross = unmixing[:, None] @ cross @ unmixing.mT
        self.moments = np.einsum("klii->ikl", self.cross)
        self.loss = density.loss(self.sources, self.moments)
        self.value = self.loss.value - float(np.linalg.slogdet(unmixing)[1].sum())

    def gradient(self) -> Floats:
        """R (K, C, C), the derivative in E for the move W ← (I + E) W."""
        count, _, n = self.sources.shape
        direct, linear = self.loss.score()
        gradient = direct.swapaxes(0, 1) @ self.sources.transpose(1, 2, 0) / n
        return gradient + np.einsum("ikl,lkij->kij", linear, self.cross) - np.eye(count)

    def preconditioner(self) -> Callable[[Floats], Floats]:
        """Multiplication by the inverse of the Hessian that independent components would give.

        It couples E[:, i, j] only with E[:, j, i], as in Picard (Ablin, Cardoso and Gramfort).
        """
        count, size, _ = self.moments.shape
        first, second = np.triu_indices(count, 1)
        own, identity = np.arange(count), np.eye(size)
        precision = np.linalg.inv(self.moments)
        bent = np.maximum(self.loss.curvature(), _LEAST_CURVATURE)[:, None, None] * precision
        blocks = np.tile(np.roll(np.eye(2 * size), size, axis=1), (len(first), 1, 1))
        blocks[:, :size, :size] = bent[first] * self.moments[second]
        blocks[:, size:, size:] = bent[second] * self.moments[first]
        pairs = np.linalg.inv(blocks)
        scales = np.linalg.inv(self.density.beta * (precision * self.moments + identity))

        def solve(gradient: Floats) -> Floats:
            stacked = np.concatenate([gradient[:, first, second], gradient[:, second, first]])
            solved = np.matvec(pairs, stacked.T).T
            move = np.empty_like(gradient)
            move[:, first, second], move[:, second, first] = solved[:size], solved[size:]
            move[:, own, own] = np.matvec(scales, gradient[:, own, own].T).T
            return move

        return solve
