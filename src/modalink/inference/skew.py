"""Discounting the part of a t statistic that skewed noise could have made.

A sample that misses its population's long tail has both a low mean and a low variance, so a large
t arises far more often than sign flips, which assume symmetry, would say. Shuffles allow for it
only if all subjects have one spread. Such a sample also hides its own skew, so the features pool
theirs: the third moment of subject i in feature j is taken as profile(i) × lean(j).
"""

import numpy as np

from modalink.arrays import TINY, Floats
from modalink.inference.exchange import Exchange

_SOFT_SIGN = 0.01  # of a feature's variance; keeps rounding from deciding a residual's side


class Skew:
    """The second and third moments of each subject's residuals, over all features."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.second, self.third = np.zeros((2, exchange.n))
        self.varying, self.total_lean = 0, TINY

    def add(self, residuals: Floats) -> Floats:
        """Take in the full model's `residuals` (n, features), and return each feature's lean.

        The lean is the excess share of residuals below zero, which no group's spread affects.
        """
        squares = np.square(residuals)
        variances = squares.mean(axis=0)
        weights = (variances > 1e-20) / np.maximum(variances, 1e-20)
        sides = residuals / np.sqrt(squares + (_SOFT_SIGN * variances + 1e-20))
        lean = -sides.mean(axis=0) * (weights > 0)
        self.second += squares @ weights
        self.third += np.multiply(squares, residuals, out=squares) @ (lean * weights**1.5)
        self.varying += int(np.count_nonzero(weights))
        self.total_lean += float(lean @ lean)
        return lean

    def credible_share(self, t: Floats, lean: Floats, weights: Floats) -> Floats:
        """The share of each estimate Σ w y that counts, for `weights` (n, 1) or (n, features).

        Its standard error is moved to the null mean, as that of a gamma variable with the same
        skewness κ would be: by the factor 1 - κt/2, where that exceeds 1.
        """
        cubes = weights.T * np.cbrt(self.third / self.total_lean)
        spreads = weights.T * np.sqrt(self.second / max(self.varying, 1))
        variance = np.vecdot(spreads, spreads) + 1e-100
        skewness = [np.vecdot(cubes * cubes, cubes) / variance**1.5]
        if self.exchange.has_families:  # relatives may be as alike as copies, or not at all
            cubes, spreads = (self.exchange.family_sums(each, axis=1) for each in (cubes, spreads))
            variance = np.maximum(variance, np.vecdot(spreads, spreads))
            skewness.append(np.vecdot(cubes * cubes, cubes) / variance**1.5)
        return 1 / (1 + np.max(np.array(skewness) * (-lean * t / 2), axis=0, initial=0))
