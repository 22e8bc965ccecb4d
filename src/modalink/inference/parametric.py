"""The comparators with a parametric null: KMR and MMR. Both assume equal spread."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from modalink.arrays import TINY, Floats
from modalink.distance.kernel import Kernel
from modalink.inference.model import Model


def kernel_machine(residual: Kernel, model: Model) -> tuple[Floats, Floats]:
    """KMR's score statistic on K = RGR, and its p by Satterthwaite's method (Li and Cui 2012).

    S = y'Ky / (2σ²) is referred to a scaled χ² with mean tr(K)/2 and variance
    (ΣK² - tr(K)²/df)/2. The model has one tested column, y.
    """
    df = model.residual_df + 1
    score = residual.explained(model.tested) * df / 2
    mean = residual.trace / 2
    variance = (residual.squared_norm - residual.trace**2 / df) / 2
    with np.errstate(all="ignore"):
        return score, chdtrc(2 * mean**2 / variance, np.maximum(score, 0) * 2 * mean / variance)


def multivariate_regression(residual: Kernel, model: Model) -> tuple[Floats, Floats]:
    """MMR: Pillai's trace on the features of the factored RGR, and its p by the F approximation."""
    lengths = np.linalg.norm(residual.values, axis=1, keepdims=True)
    varying = lengths > 1e-12 * lengths.max(axis=2, keepdims=True)
    standardised = Kernel(residual.values * (varying / (lengths + TINY)), factored=True)
    values, vectors = standardised.components(residual.values.shape[2])
    kept = values > 1e-12 * values[:, :1]
    trace = (np.square(model.tested @ vectors).sum(axis=1) * kept).sum(axis=1)

    features, hypothesis = kept.sum(axis=1), model.tested_df
    roots = np.minimum(features, hypothesis)
    upper, lower = features * hypothesis, roots * (model.residual_df - features + roots)
    with np.errstate(all="ignore"):
        return trace, fdtrc(upper, lower, lower / upper * trace / np.maximum(roots - trace, 1e-15))
